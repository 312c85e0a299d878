package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer"
)

// addInterval declares --interval, whose level is 0 unless it is given.
func addInterval(cmd *cobra.Command, level *float64, usage string) {
	parse := newNumberParser("between 0 and 1, such as 0.9", func(x float64) bool { return x > 0 && x < 1 })
	cmd.Flags().Var(value(level, "LEVEL", parse), "interval", usage)
}

// checkIntervalLevel returns an error if --interval is given, but the model has no intervals at that level.
func checkIntervalLevel(m *model, level float64) error {
	if level == 0 {
		return nil
	}
	err := m.CheckIntervalLevel(level)
	if errors.Is(err, mercer.ErrNoIntervals) {
		return fmt.Errorf("%w: fit it with mercer tune, or with mercer train --probability", mercer.ErrNoIntervals)
	}
	return err
}
