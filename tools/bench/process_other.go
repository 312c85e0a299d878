//go:build !linux

package bench

import (
	"os"
	"os/exec"
)

// peakMemory is measured only on Linux.
func peakMemory(*os.ProcessState) int64 { return 0 }

// runOnOneCore can pin a process only on Linux. Elsewhere GOMAXPROCS is the only limit.
func runOnOneCore(cmd *exec.Cmd) error { return cmd.Run() }
