// Command svm-train fits a support vector machine. It takes the place of LIBSVM's command of that name.
package main

import (
	_ "github.com/mercer-ml/mercer/internal/command/prefault"
	"github.com/mercer-ml/mercer/internal/command/svmcli"
)

func main() { svmcli.Main(svmcli.Train) }
