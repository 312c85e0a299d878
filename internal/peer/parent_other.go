//go:build !linux

package peer

import "os/exec"

// DieWithParent works only on Linux.
func DieWithParent(*exec.Cmd) {}
