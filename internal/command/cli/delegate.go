package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	clusterProgram = "mercer-cluster"
	// callerVersionVariable is the environment variable in which mercer passes its version to mercer-cluster.
	callerVersionVariable = "MERCER_CALLER_VERSION"
	installHint           = "in Mercer's source directory, run 'go install ./cmd/mercer ./cmd/" + clusterProgram + "'"
)

// delegate runs mercer-cluster with args in place of this process.
func delegate(ctx context.Context, args []string) error {
	if os.Getenv(callerVersionVariable) != "" { // Delegating again would never terminate.
		return fmt.Errorf("%s is a copy of mercer, without cluster support: %s", clusterProgram, installHint)
	}
	path, err := findClusterProgram()
	if err != nil {
		return fmt.Errorf("this command needs %s, which is neither beside mercer nor on PATH: %s", clusterProgram, installHint)
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := replaceProcess(path, args, append(os.Environ(), callerVersionVariable+"="+moduleVersion())); err != nil {
		return fmt.Errorf("run %s: %w", path, err)
	}
	return nil
}

// findClusterProgram searches the directory of this executable, and then PATH.
func findClusterProgram() (string, error) {
	path, err := os.Executable()
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		path, err = exec.LookPath(filepath.Join(filepath.Dir(path), clusterProgram))
	}
	if err != nil {
		return exec.LookPath(clusterProgram)
	}
	return path, nil
}

// checkCallerVersion returns an error if this process was started by a mercer of another version.
func checkCallerVersion() error {
	if caller := os.Getenv(callerVersionVariable); caller != "" && caller != moduleVersion() {
		return fmt.Errorf("version mismatch: mercer is %s, but %s is %s: %s", caller, os.Args[0], moduleVersion(), installHint)
	}
	return nil
}
