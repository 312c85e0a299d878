package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mercer-ml/mercer/data"
)

// addID declares --id. It must follow add.
func (in *inputFlags) addID(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&in.options.Copy, "id", nil, "`COLUMNS` of DATA to copy to the predictions, separated by commas")
}

// copiedColumns is a queue of the --id cells of the rows that have been read, but not yet written.
type copiedColumns struct {
	names []string
	rows  [][]string
}

func (c *copiedColumns) enqueue(names []string, rows [][]string) {
	c.names, c.rows = names, append(c.rows, rows...)
}

// writeHeader writes the names of the copied columns, and then the others.
func (c *copiedColumns) writeHeader(out *csvWriter, others []string) error {
	if err := c.checkNames(others); err != nil {
		return err
	}
	return out.copies(c.names...).text(others...).end()
}

func (c *copiedColumns) checkNames(others []string) error {
	if i := slices.IndexFunc(c.names, func(name string) bool { return slices.Contains(others, name) }); i >= 0 {
		return fmt.Errorf("--id: the output has its own column %q, so rename the one in the data", c.names[i])
	}
	return nil
}

// writeNext starts a row with its copied cells, if there are any.
func (c *copiedColumns) writeNext(out *csvWriter) {
	if len(c.rows) > 0 {
		out.copies(c.rows[0]...)
		c.rows = c.rows[1:]
	}
}

// prefixLabels returns a column name for each class.
func prefixLabels(prefix string, classes data.Target) (names []string) {
	for _, label := range labels(classes) {
		names = append(names, prefix+label)
	}
	return names
}
