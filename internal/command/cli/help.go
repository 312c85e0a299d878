package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroups are the headings of --help, in order, with the names of their flags. Every flag must be in one. A name has
// the same group in every command.
var flagGroups = []struct{ heading, names string }{
	{"Options", "alpha vectors margins linear quadratic trials learned-weights data rows classes noise extra " +
		"roundoff map features components permutations older-than"},
	{"Output", "output format json predictions id title"},
	{"Validation", "folds metric grid group time-column fold-file"},
	{"Method", "method cost lambda nu epsilon no-bias class-weights"},
	{"Kernel", "kernel gamma degree coef0 scale learn-weights"},
	{"Predictions", "scores probability threshold positive interval"},
	{"Solver", "tolerance space centers checkpoint"},
	{"Columns", "target labels weights drop categories keep text"},
	{"Input file", "input-format sheet encoding separator decimal header dates missing"},
	{"Cluster", "cluster store"},
	{"General", "seed threads memory timeout device help version"},
}

// groupFlags returns the flags of cmd, its inherited ones included, for each of flagGroups.
func groupFlags(cmd *cobra.Command) []*pflag.FlagSet {
	groups := make([]*pflag.FlagSet, len(flagGroups))
	for i, group := range flagGroups {
		groups[i] = pflag.NewFlagSet(group.heading, pflag.ContinueOnError)
		groups[i].SortFlags = false
		for name := range strings.FieldsSeq(group.names) {
			if flag := cmd.Flag(name); flag != nil {
				groups[i].AddFlag(flag)
			}
		}
	}
	return slices.DeleteFunc(groups, func(flags *pflag.FlagSet) bool { return !flags.HasAvailableFlags() })
}

// printUsage replaces cobra's usage text, which has one list of flags. It is not a template, since text/template would
// turn off the linker's removal of unused methods.
func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	text.WriteString("Usage:\n")
	if cmd.Runnable() {
		fmt.Fprintf(&text, "  %s\n", cmd.UseLine())
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "  %s [command]\n\nCommands:\n", cmd.CommandPath())
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() || sub.Name() == "help" {
				fmt.Fprintf(&text, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	for _, flags := range groupFlags(cmd) {
		fmt.Fprintf(&text, "\n%s:\n%s", flags.Name(), flags.FlagUsages())
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\nRun '%s COMMAND --help' for the flags of a command.\n", cmd.CommandPath())
	}
	_, err := io.WriteString(cmd.OutOrStderr(), text.String())
	return err
}
