package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// terminalWidth returns 0 if w is not a terminal.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return width
}

// progress shows a bar with the time remaining, on a terminal. Elsewhere, report is nil. done removes the bar.
func (a *app) progress(title string) (report func(fraction float64), done func()) {
	if terminalWidth(a.stderr) == 0 {
		return nil, func() {}
	}
	const steps, delay = 1000, 200 * time.Millisecond
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(title),
		progressbar.OptionSetWidth(30), progressbar.OptionThrottle(delay/2), progressbar.OptionSetPredictTime(true))
	start := time.Now()
	// A bar that can't be drawn is no reason to stop the work.
	return func(fraction float64) {
		if time.Since(start) > delay {
			_ = bar.Set(min(int(fraction*steps), steps-1))
		}
	}, func() { _ = bar.Clear() }
}
