package cli

import (
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// replaceProcess emulates execve with a child process. The console sends Ctrl-C to both processes, so this one only
// waits. A nonzero exit status is returned as an [exec.ExitError].
func replaceProcess(path string, args, env []string) error {
	if err := killChildrenOnExit(); err != nil {
		return err
	}
	child := exec.Command(path, args...) //nolint:noctx // The child handles the interrupt itself.
	child.Env, child.Stdin, child.Stdout, child.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	return child.Run()
}

// killChildrenOnExit assigns this process to a job object, which its children inherit. Windows terminates them when the
// job's only handle is closed, at this process's exit.
func killChildrenOnExit() error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	info := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	info.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info))); err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}
