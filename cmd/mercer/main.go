// Command mercer trains, scores and inspects kernel machines. Run mercer --help for its commands.
package main

import (
	"github.com/mercer-ml/mercer/internal/command/cli"
	_ "github.com/mercer-ml/mercer/internal/command/prefault"
)

func main() { cli.Main(nil) }
