package peer

import (
	"os/exec"
	"syscall"
)

// DieWithParent keeps a command from outliving this process, however that ends.
func DieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
