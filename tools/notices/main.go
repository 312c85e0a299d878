// Command notices prints the licences and notices of Go and of every module that some packages contain. The release
// archives and the Python wheel ship its output. Its arguments go to go list.
//
//	go run ./tools/notices -systems linux,darwin -- ./cmd/mercer
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

func main() {
	systems := flag.String("systems", runtime.GOOS, "the comma-separated values of GOOS")
	flag.Parse()
	if err := writeNotices(context.Background(), os.Stdout, strings.Split(*systems, ","), flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func writeNotices(ctx context.Context, w io.Writer, systems, arguments []string) error {
	root, err := runGo(ctx, runtime.GOOS, "env", "GOROOT")
	if err != nil {
		return err
	}
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}"
	modules := []string{"Go " + root}
	for _, system := range systems {
		list, err := runGo(ctx, system, append([]string{"list", "-deps", "-f", format}, arguments...)...)
		if err != nil {
			return err
		}
		modules = slices.AppendSeq(modules, strings.Lines(list))
	}
	slices.Sort(modules)
	for _, line := range slices.Compact(modules) {
		module, directory, _ := strings.Cut(strings.TrimSpace(line), " ")
		text, err := readLicences(directory)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "\n======== %s\n\n%s", module, text); err != nil {
			return err
		}
	}
	return nil
}

// runGo returns the output of the go command with GOOS set to system.
func runGo(ctx context.Context, system string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, "go", arguments...)
	command.Env, command.Stderr = append(os.Environ(), "GOOS="+system), os.Stderr
	output, err := command.Output()
	return string(output), err
}

// readLicences returns the concatenated licence files in the root directory of a module.
func readLicences(directory string) (text []byte, err error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() || !licenceName.MatchString(entry.Name()) {
			continue
		}
		content, err := os.ReadFile(filepath.Join(directory, entry.Name()))
		if err != nil {
			return nil, err
		}
		text = append(text, content...)
	}
	if text == nil {
		text = []byte("This module comes with no licence file.\n")
	}
	return text, nil
}
