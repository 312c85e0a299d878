//go:build !windows

package cli

import "syscall"

// replaceProcess calls execve, which preserves the process ID and the inherited file descriptors.
func replaceProcess(path string, args, env []string) error {
	return syscall.Exec(path, append([]string{path}, args...), env)
}
