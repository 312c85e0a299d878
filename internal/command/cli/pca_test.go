package cli

import (
	"encoding/json/v2"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

// formatShops returns a table whose columns differ in scale. With isReordered, they are in another order and letter case.
func formatShops(first, end int, isReordered bool) string {
	lines := []string{"row,revenue,rating,region,closed"}
	if isReordered {
		lines[0] = "Region,closed,rating,revenue,row"
	}
	for i := first; i < end; i++ {
		cells := []string{fmt.Sprint(i), fmt.Sprintf("%.2f", 5e4+3e4*math.Sin(float64(i*i))), fmt.Sprintf("%.3f", 3+math.Cos(float64(7*i*i))),
			[]string{"north", "south", "west"}[i%3], []string{"yes", "no"}[i%2]}
		if isReordered {
			cells = []string{cells[3], cells[4], cells[2], cells[1], cells[0]}
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestKernelPCAOfXOR(t *testing.T) {
	s := newShell(t)
	// The centered matrix of (⟨x,z⟩ + 1)² on the four corners is 8·I − 2, whose eigenvalues are 8, 8, 8 and 0.
	s.prints("kernel pca xor.svm --components 4 --kernel (linear+1)^2 -o m", "pca(components=4)", "8 (33.3%), 8 (33.3%), 8 (33.3%), 0 (0%)", "rank")
	s.near(s.column("predict m xor.svm", "component_4"), 0, 0, 0, 0)
	s.put("line.svm", "1:1\n1:2\n1:6\n")
	s.ok("kernel pca line.svm --components 1 --kernel linear --scale none -o m")
	s.near(s.column("predict m line.svm", "component_1"), -2, -1, 3)
}

func TestKernelPCAOfATable(t *testing.T) {
	s := newShell(t)
	s.put("shops.csv", formatShops(0, 90, false))
	s.put("reordered.csv", formatShops(0, 90, true))
	for _, flags := range []string{"--centers 20 --drop closed", "--centers 20 --memory 1GB --drop closed", "--target closed"} {
		s.prints("kernel pca shops.csv --components 2 -o m "+flags, "2 features scaled", "eigenvalues")
		if header := s.table("predict m shops.csv")[0]; !slices.Equal(header, []string{"component_1", "component_2"}) {
			t.Errorf("predict wrote the header %v", header)
		}
		s.near(s.column("predict m reordered.csv --scores", "component_2"), s.column("predict m shops.csv", "component_2")...)
	}
	s.prints("inspect m", "in 2 components")
	s.prints("inspect m --json", `"eigenvalues":[`, `"trace":`)
	s.prints("inspect m --alpha", "component_2,")
	s.ok("export m --format onnx -o m.onnx")
	s.prints("shrink m --vectors 30 -o small", "scores moved")
	s.prints("predict small shops.csv", "component_2")
	for line, cause := range map[string]string{
		"evaluate m shops.csv":                         "kernel PCA",
		"report m shops.csv -o r.html":                 "kernel PCA",
		"inspect m --margins shops.csv":                "kernel PCA",
		"predict m shops.csv --probability":            "kernel PCA",
		"export m --format libsvm -o out":              "kernel PCA",
		"train shops.csv --method pca -o m":            "svc",
		"kernel pca shops.csv -o m":                    "components",
		"kernel pca shops.csv --components 0 -o m":     "components",
		"kernel pca shops.csv --components 99999 -o m": "number of components",
		"kernel pca shops.csv --components 2":          "-o",
	} {
		s.fails(line, cause)
	}
}

func TestMMDCommand(t *testing.T) {
	s := newShell(t)
	runTest := func(arguments string) (r mmdReport) {
		if err := json.Unmarshal([]byte(s.ok("kernel mmd --json "+arguments)), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	s.put("a.csv", formatShops(0, 90, false))
	s.put("b.csv", formatShops(90, 150, false))
	s.put("reordered.csv", formatShops(90, 150, true))
	same := runTest("a.csv b.csv")
	if same.PValue < 0.1 || same.Permutations != 999 || same.Rows != [2]int{90, 60} {
		t.Errorf("two parts of one table gave %+v", same)
	}
	if reordered := runTest("a.csv reordered.csv"); reordered.Statistic != same.Statistic {
		t.Errorf("with reordered columns the statistic is %v, expected %v", reordered.Statistic, same.Statistic)
	}
	s.ok("generate circles --rows 200 -o circles.svm")
	s.prints("kernel mmd moons.svm circles.svm --permutations 99", "200 and 200", "0.01, from 99 permutations")

	s.put("narrow.csv", "revenue,rating\n1,2\n3,4\n")
	s.put("typo.csv", formatShops(90, 150, false)+"150,12o0,3,west,no\n")
	s.put("negative.svm", "1:1\n1:-1\n")
	s.put("positive.svm", "1:1\n1:2\n1:3\n")
	s.fails("kernel mmd a.csv narrow.csv", `only one of them has "row", "region", "closed"`)
	s.fails("kernel mmd a.csv typo.csv", "typo.csv:62")
	s.fails("kernel mmd positive.svm negative.svm --kernel chi2", "negative.svm:2")
	s.fails("kernel mmd a.csv moons.svm", "both be tables")
	s.fails("kernel mmd a.csv b.csv --weights rating", "no weights")
	s.fails("kernel mmd - -", "standard input")
}
