// Command svm-scale scales the features of a data file. It takes the place of LIBSVM's command of that name.
package main

import "github.com/mercer-ml/mercer/internal/command/svmcli"

func main() { svmcli.Main(svmcli.Scale) }
