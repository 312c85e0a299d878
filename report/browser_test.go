package report_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/peer"
)

// browse opens a page in Chromium. It returns the document, the console's messages and the paths that were requested.
func browse(t *testing.T, page string) (document string, console, requests []string) {
	var mutex sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		requests = append(requests, r.URL.Path)
		fmt.Fprint(w, page)
	}))
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(),
		"--enable-logging=stderr", "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium has none for root.
	}
	var log strings.Builder
	command := must(peer.Chromium.Command(t.Context(), args...))
	command.Stderr = &log
	dom, err := command.Output()
	if server.Close(); err != nil {
		t.Fatalf("%v\n%s", err, log.String())
	}
	return string(dom), regexp.MustCompile(`:CONSOLE.*`).FindAllString(log.String(), -1), requests
}

// The page's policy stops any request and reports it on the console, so an empty console means that none was tried.
func TestChromium(t *testing.T) {
	peer.Chromium.Require(t)
	t.Parallel()
	page := markedUp(t, table.Roles{Target: "4", Drop: []string{"3"}})
	document, console, requests := browse(t, page)
	if console != nil || !slices.Equal(requests, []string{"/"}) {
		t.Errorf("the console has %q, and the requests were %q", console, requests)
	}
	if charts := strings.Count(document, "<svg viewBox"); charts != 6 || strings.Contains(document, `<b id="x"`) || strings.Contains(document, "<script") {
		t.Errorf("the document has %d charts, a script, or markup from the user's text", charts)
	}

	// A faulty page shows that this test can fail.
	_, console, requests = browse(t, strings.Replace(page, "<main>", `<img src="/picture"><svg><path d="M NaN"/></svg><main>`, 1))
	if contains(t, fmt.Sprint(console), "Content Security Policy", "<path>"); len(requests) != 1 {
		t.Errorf("the policy let through %q", requests)
	}
}
