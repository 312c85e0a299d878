package peer

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// python is the newest version that conda-forge builds oneDAL for. A prefix keeps the version that it starts with.
const python = "python=3.13"

// Install adds whichever of the programs are missing. It needs micromamba on PATH for those from conda-forge, and root
// for those from Debian. The installers write to log.
func Install(ctx context.Context, log io.Writer, programs ...Program) error {
	var conda, debian []string
	for _, p := range programs {
		if _, err := p.Path(); err == nil {
			continue
		}
		conda = append(conda, p.conda...)
		if p.debian != "" {
			debian = append(debian, p.debian)
		}
	}
	if err := installConda(ctx, log, distinct(conda)); err != nil {
		return err
	}
	return InstallDebian(ctx, log, distinct(debian)...)
}

func installConda(ctx context.Context, log io.Writer, packages []string) error {
	if len(packages) == 0 {
		return nil
	}
	dir, err := prefix()
	if err != nil {
		return err
	}
	args := []string{"create", python}
	// Packages have the prefix's path written into them, so a link to a prefix must not lend its own.
	if meta, err := filepath.EvalSymlinks(filepath.Join(dir, "conda-meta")); err == nil {
		dir, args = filepath.Dir(meta), []string{"install"}
	}
	args = append(args, "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge")
	return runInstaller(ctx, log, "micromamba", append(args, missingPackages(dir, packages)...)...)
}

// InstallDebian installs packages with apt-get. Without root, it returns an error that gives the command to run.
func InstallDebian(ctx context.Context, log io.Writer, packages ...string) error {
	if len(packages) == 0 {
		return nil
	}
	if os.Geteuid() != 0 {
		return fmt.Errorf("first run: sudo apt-get install %s", strings.Join(packages, " "))
	}
	if err := runInstaller(ctx, log, "apt-get", "update", "-qq"); err != nil {
		return err
	}
	return runInstaller(ctx, log, "apt-get", append([]string{"install", "-qq", "--no-install-recommends"}, packages...)...)
}

func runInstaller(ctx context.Context, log io.Writer, name string, args ...string) error {
	fmt.Fprintln(log, name, strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("installing with %s: %w", name, err)
	}
	return nil
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
