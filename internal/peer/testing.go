package peer

import (
	"strings"
	"testing"
)

// Require returns the program's file, and skips the test if it is not installed.
func (p Program) Require(tb testing.TB) string {
	tb.Helper()
	path, err := p.Path()
	if err != nil {
		tb.Skipf("%v; install it with: go run ./internal/peer/install", err)
	}
	return path
}

// Run runs the program and returns its standard output. It skips the test if the program is not installed, and fails
// it if the program fails. For Python, pass "-c", the script, and then the script's arguments.
func (p Program) Run(tb testing.TB, args ...string) string {
	tb.Helper()
	p.Require(tb)
	cmd, err := p.Command(tb.Context(), args...)
	if err != nil {
		tb.Fatal(err)
	}
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		tb.Fatalf("%s: %v\n%s%s", p.name, err, &stdout, &stderr)
	}
	return stdout.String()
}
