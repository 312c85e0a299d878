package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryFlagIsInOneGroup(t *testing.T) {
	s := newShell(t)
	var checkCommand func(cmd *cobra.Command)
	checkCommand = func(cmd *cobra.Command) {
		help := s.ok(strings.TrimPrefix(cmd.CommandPath(), "mercer") + " --help")
		cmd.InitDefaultHelpFlag() // which also merges the inherited flags
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			line := regexp.MustCompile(`(?m)^  (-\w,|   ) --` + flag.Name + `[ \[]`)
			if count := len(line.FindAllString(help, -1)); count != 1 && !flag.Hidden {
				t.Errorf("%s --help lists --%s %d times, expected once: add it to one of flagGroups", cmd.CommandPath(), flag.Name, count)
			}
		})
		for _, sub := range cmd.Commands() {
			checkCommand(sub)
		}
	}
	checkCommand(new(app).root())
}

func TestHelpShowsOnlyGroupsInUse(t *testing.T) {
	help := newShell(t).ok("predict --help")
	if !strings.Contains(help, "\nCluster:\n      --cluster ") || strings.Contains(help, "Kernel:") {
		t.Errorf("predict --help printed\n%s", help)
	}
}
