package svmcli

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// trainBoth fits with each suite, and compares what they print and write. Valid kernels have one optimum.
func trainBoth(t *testing.T, options, rows string, valid bool) (models [2]string) {
	t.Helper()
	models = [2]string{makeTempPath(t), makeTempPath(t)}
	expected := theirs.train(t, buildArgs("-e 1e-6 "+options, rows, models[1])...)
	actual := ours.train(t, buildArgs("-e 1e-6 "+options, rows, models[0])...)
	const parsed, header = `^(optim|nu =|C =|eps|obj|nSV|Total).*`, `^(svm_type|kernel_type|degree|gamma|coef0|nr_class|label) .*`
	assertTextsAgree(t, "lines", findMatches(parsed, actual), findMatches(parsed, expected), math.Inf(1))
	assertTextsAgree(t, "header", findMatches(header, readFile(t, models[0])), findMatches(header, readFile(t, models[1])), 0)
	if !valid {
		return models
	}
	expectedValues := numbersIn(findMatches(`^obj = \S+`, expected))
	for i, objective := range numbersIn(findMatches(`^obj = \S+`, actual)) {
		if math.Abs(objective-expectedValues[i]) > 1e-4*math.Abs(expectedValues[i])+1e-6 { // It is printed to six decimals.
			t.Errorf("objective %d is %v, expected %v", i, objective, expectedValues[i])
		}
	}
	assertTextsAgree(t, "parameters", findMatches(`^(nu|C|epsilon) = .*|rho = .*`, actual), findMatches(`^(nu|C|epsilon) = .*|rho = .*`, expected), 2e-3)
	assertTextsAgree(t, "counts", findMatches(`nSV = .*`, actual), findMatches(`nSV = .*`, expected), 0.05)
	return models
}

func predictBoth(t *testing.T, options, rows, model string) {
	t.Helper()
	expected, wantScore := theirs.predictions(t, options, rows, model)
	actual, gotScore := ours.predictions(t, options, rows, model)
	tolerance := 1e-10
	if options != "" {
		tolerance = 1.1e-6 // the last digit of a probability
	}
	assertTextsAgree(t, "predictions "+options, actual, expected, tolerance)
	assertTextsAgree(t, "score "+options, gotScore, wantScore, 1e-5)
}

func TestEveryFormulationWithEveryKernel(t *testing.T) {
	formulations := []struct {
		options string
		labels  []float64
	}{
		{"-s 0 -c 4", []float64{-1, 1}},
		{"-s 0 -c 2 -w7 3 -w-2 0.5 -w7 0.5", []float64{7, -2, 30, 4, 0}},
		{"-s 1 -n 0.6", []float64{2, 1}},
		{"-s 1 -n 0.7", []float64{3, 1, 2}},
		{"-s 2 -n 0.3", []float64{1}},
		{"-s 3 -c 2 -p 0.2", nil},
		{"-s 4 -c 2 -n 0.4", nil},
	}
	for _, f := range formulations {
		for kernel, parameters := range []string{"", "-d 2 -g 0.7 -r 1", "", "-g 0.2 -r -0.1", ""} {
			options := fmt.Sprintf("%s -t %d %s", f.options, kernel, parameters)
			t.Run(options, func(t *testing.T) {
				t.Parallel()
				training, test := samples(1, 120, f.labels...), samples(2, 80, f.labels...)
				rows, testRows := formatRows(training), formatRows(test)
				if kernel == 4 {
					rows, testRows = formatKernelRows(training, training), formatKernelRows(test, training)
				}
				rows, testRows = writeTempFile(t, rows), writeTempFile(t, testRows)
				plain := trainBoth(t, options, rows, kernel != 3)
				calibrated := [2]string{makeTempPath(t), makeTempPath(t)}
				for side, s := range []suite{ours, theirs} {
					s.train(t, buildArgs("-b 1 "+options, rows, calibrated[side])...)
					predictBoth(t, "", testRows, plain[side])
					predictBoth(t, "-b 1", testRows, calibrated[side])
				}
			})
		}
	}
}

func TestEdgeCaseProblems(t *testing.T) {
	clusters := formatRows(samples(3, 60, 5, 2))
	for name, c := range map[string]struct{ options, rows string }{
		"one class":        {"-b 1", formatRows(samples(3, 10, 4))},
		"degree zero":      {"-t 1 -d 0", formatRows(samples(3, 61, 5, 2))},
		"no features":      {"-g 1", "1\n2\n2\n"},
		"explicit zero":    {"-g 0", clusters + "5 9:0\n"},
		"no vectors":       {"-s 3 -p 100", clusters},
		"no tube":          {"-s 3 -p 0", clusters},
		"unused options":   {"-s 2 -c 0 -p -1 -d -1 -m 0.001 -h 0", clusters},
		"spelled out":      {"-cost 8 -gamma 2 -w+5 2", clusters},
		"large target":     {"-s 3", strings.ReplaceAll("\n"+clusters, "\n5", "\n50000")[1:]},
		"class of one row": {"", clusters + "9 1:3\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rows := writeTempFile(t, c.rows)
			// A feature that training never saw still adds to a distance.
			test := writeTempFile(t, strings.ReplaceAll(formatRows(samples(4, 30, 5, 2)), "\n", " 20:0.9\n"))
			for _, model := range trainBoth(t, c.options, rows, true) {
				predictBoth(t, "", test, model)
				if strings.Contains(c.options, "-b 1") {
					predictBoth(t, "-b 1", test, model)
				}
			}
		})
	}
}

func TestTiesGoAsInLIBSVM(t *testing.T) {
	rows := writeTempFile(t, "1 1:1\n")
	for _, header := range []string{
		"svm_type c_svc\nnr_class 3\nlabel 5 9 2\nnr_sv 0 0 0\nrho -1 5 -3",
		"svm_type c_svc\nnr_class 3\nlabel 5 9 2\nnr_sv 0 0 0\nrho 0 0 0",
		"svm_type c_svc\nnr_class 2\nlabel 1 2\nnr_sv 0 0\nrho 0",
		"svm_type c_svc\nnr_class 2\nlabel 2 1\nnr_sv 0 0\nrho 0",
		"svm_type one_class\nnr_class 2\nrho 0",
	} {
		predictBoth(t, "", rows, writeTempFile(t, header+"\nkernel_type linear\ntotal_sv 0\nSV\n"))
	}
}

// runGridSearch drives svm-train as LIBSVM's grid.py does, and returns the rate of each cell.
func runGridSearch(t *testing.T, s suite, rows string) (rates []float64) {
	t.Helper()
	for log2c := -5; log2c <= 15; log2c += 4 {
		for log2g := 3; log2g >= -15; log2g -= 4 {
			out := s.train(t, buildArgs(fmt.Sprintf("-c %v -g %v -v 5", math.Ldexp(1, log2c), math.Ldexp(1, log2g)), rows)...)
			fields := strings.Fields(findMatches(`^.*Cross.*`, out))
			rates = append(rates, numbersIn(strings.TrimSuffix(fields[len(fields)-1], "%"))...)
		}
	}
	return rates
}

func TestGridSearchFindsAsGoodACell(t *testing.T) {
	t.Parallel()
	rows := writeTempFile(t, formatRows(samples(5, 150, 1, 2, 3)))
	expected, actual := runGridSearch(t, theirs, rows), runGridSearch(t, ours, rows)
	const oneRow = 100.0/150 + 1e-3
	if chosen := slices.Index(actual, slices.Max(actual)); expected[chosen] < slices.Max(expected)-oneRow {
		t.Errorf("LIBSVM rates the chosen cell at %v, and its own at %v", expected[chosen], slices.Max(expected))
	}
	if math.Abs(slices.Max(actual)-slices.Max(expected)) > oneRow || slices.Max(actual) < slices.Min(actual)+5 {
		t.Errorf("the rates are %v, expected %v", actual, expected)
	}
}

func TestCrossValidationHasLIBSVMsFolds(t *testing.T) {
	requireGNUFolds(t)
	classes, curve := samples(6, 90, 3, 1, 2, 1), samples(7, 70)
	for options, rows := range map[string]string{
		"-v 5":              formatRows(classes),
		"-v 4 -w2 5":        formatRows(classes) + "8 1:5\n",
		"-v 40":             formatRows(classes),
		"-v 1000":           formatRows(classes[:30]),
		"-v 3 -s 1 -n 0.55": formatRows(classes),
		"-v 3 -s 2":         formatRows(classes),
		"-v 7 -s 3":         formatRows(curve),
		"-v 2 -s 4 -b 1":    formatRows(curve),
		"-v 5 -t 4":         formatKernelRows(classes, classes),
	} {
		args := buildArgs("-q -e 1e-6 "+options, writeTempFile(t, rows))
		assertTextsAgree(t, options, ours.train(t, args...), theirs.train(t, args...), 1e-5)
	}
}

func requireGNUFolds(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("LIBSVM draws other folds with another C library")
	}
}

// generateEdgeCaseRows has sparse, dense, constant, tiny and huge features, and perhaps feature 0.
func generateEdgeCaseRows(random *rand.Rand, features int) string {
	var text strings.Builder
	first, density := min(1, random.IntN(5)), []float64{0.1, 0.6, 1}[random.IntN(3)]
	for range 1 + random.IntN(40) {
		fmt.Fprint(&text, []string{"+1", "-1", "0.1", "1e22", "12345678"}[random.IntN(5)])
		for feature := first; feature <= features; feature++ {
			value := []float64{7, 1, float64(random.IntN(5) - 2), random.NormFloat64(), 1e-9 * random.Float64(), 1e9 + random.Float64()}[(feature+3)%6]
			if random.Float64() < density && feature != 8 {
				fmt.Fprintf(&text, " %d:%v", feature, value)
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func TestScaleIsByteForByte(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(8, 0))
	for i := range 60 {
		options := []string{"", "-l 0", "-l -1e7 -u 3e-6", "-u 100000 -l 0.1 -y -3 0.7", "-l -2 -u 0 -y 0 1"}[i%5]
		training, test := "-5 1:7\n9 1:7\n"+generateEdgeCaseRows(random, 14), generateEdgeCaseRows(random, 10+random.IntN(10))
		if i == 0 {
			training = formatRows(samples(9, 20000)) // more than one batch of chunks
		}
		training, test = writeTempFile(t, training), writeTempFile(t, test)
		var texts [2][3]string
		for side, s := range []suite{theirs, ours} {
			saved := makeTempPath(t)
			texts[side][0] = s.scale(t, buildArgs(options, "-s", saved, training)...)
			texts[side][1], texts[side][2] = readFile(t, saved), s.scale(t, buildArgs("-l 5 -u 6 -y 1 2", "-r", saved, test)...)
		}
		for k, what := range []string{"rows", "range", "restored rows"} {
			if actual, expected := texts[1][k], texts[0][k]; actual != expected {
				t.Fatalf("case %d, %s: %s", i, what, cmp.Or(describeDifference(actual, expected, 0), "a number is spelled otherwise"))
			}
		}
	}
}
