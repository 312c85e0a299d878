package libsvm_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/libsvm"
)

const (
	threeClasses = `svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 3
rho 0.25 -1 2
label 7 1 3
probA -1 -2 -3
probB 0.5 0 -0.5
nr_sv 1 1 1
SV
1 0.5 1:0.12345678901234568 3:-2 ` + "\n-1 2 2:1 \n-0.5 -2 \n"
	oneClass = "svm_type one_class\nkernel_type precomputed\nnr_class 2\ntotal_sv 1\nrho 1\nprob_density_marks -5 -4 -3 -2 -1 1 2 3 4 5\nSV\n1 0:2 \n"
	ranges   = "y\n0 1\n-3 8\nx\n-1 1\n1 0 0.10000000000000001\n7 -2 5\n"
)

func TestFilesAreWrittenAsTheyWereRead(t *testing.T) {
	addWhitespace := func(text string) string {
		return "\ufeff" + strings.NewReplacer("\n", "\r\n\r\n", " ", "\t ").Replace(text)
	}
	for _, model := range []string{threeClasses, oneClass} {
		for _, text := range []string{model, addWhitespace(model)} {
			if actual := writeToString(must(libsvm.Read(t.Context(), strings.NewReader(text), "")).Write); actual != model || !libsvm.IsModel([]byte(text[:16])) {
				t.Errorf("%q is written as %q", text, actual)
			}
		}
	}
	if actual := writeToString(must(libsvm.ReadRange(t.Context(), strings.NewReader(addWhitespace(ranges)), "")).Write); actual != ranges || libsvm.IsModel([]byte(ranges)) {
		t.Errorf("the range is written as %q", actual)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for end := range len(threeClasses) {
		_, err := libsvm.Read(t.Context(), strings.NewReader(threeClasses[:end]), "model")
		if fileErr, ok := errors.AsType[*data.Error](err); !ok || fileErr.Line == 0 && end > 0 {
			t.Errorf("%q: the error is %v", threeClasses[:end], err)
		}
	}
}

func TestErrorsHaveALineAndACause(t *testing.T) {
	for _, c := range []struct{ text, old, changed, expected string }{
		{threeClasses, "c_svc", "svc", `f:1: svm_type is "svc"`},
		{threeClasses, "degree 2", "degree 2.5", "f:3: degree has 2.5"},
		{threeClasses, "gamma 0.5", "gamma -1", "f:4: gamma is -1"},
		{threeClasses, "gamma 0.5\n", "", "f:12: the header has no gamma"},
		{threeClasses, "coef0 1", "gamma 1", "f:5: gamma was already given on line 4"},
		{threeClasses, "coef0 1", "bias 1", `f:5: "bias" is not part`},
		{threeClasses, "nr_class 3", "nr_class 2000000000", "f:6: nr_class has"},
		{threeClasses, "rho 0.25", "rho", "f:8: rho has 2 values, but needs 3"},
		{threeClasses, "rho 0.25", "rho nano", `f:8: rho is wrong: "nano"`},
		{threeClasses, "-1 2 2:1", "inf 2 2:1", "f:15: a support vector starts with 2 finite"},
		{strings.Replace(threeClasses, "rho 0.25", "rho nan", 1), "-1 2 2:1", "-1 inf 2:1", "f: support vector 2 has the coefficient +Inf"},
		{strings.Replace(oneClass, "one_class", "nu_svr", 1), "rho 1", "rho inf", `f:5: rho is wrong: "inf"`},
		{threeClasses, "label 7", "label 3", "f:9: label has 3 twice"},
		{threeClasses, "probB 0.5 0 -0.5\n", "", "the header has no probB"},
		{threeClasses, "nr_sv 1", "nr_sv 2", "f:12: nr_sv adds up to 4"},
		{threeClasses, "-1 2 2:1", "-1 2:1", "f:15: a support vector starts with 2"},
		{threeClasses, "2:1", "2:1 2:1", "f:15: "},
		{threeClasses, "-0.5 -2 \n", "-0.5 -2\n\n1 1\n", "f:18: there are more support vectors"},
		{threeClasses, "-0.5 -2 \n", "", "f:15: the file is truncated: it has 2 of its 3"},
		{oneClass, "nr_class 2", "nr_class 1", "f:3: nr_class is 1"},
		{oneClass, "-5", "9", "f:6: prob_density_marks is not in ascending order"},
		{oneClass, "0:2", "0:2.5", "f:8: a row of a precomputed kernel"},
		{ranges, "x\n-1 1\n1 0 0.10000000000000001\n7 -2 5\n", "", "f:3: the file is truncated"},
		{ranges, "x", "z", "f:4: a range file has x"},
		{ranges, "-1 1", "1 1", "f:5: the lower limit"},
		{ranges, "7 -2 5", "7 -2", "f:7: the line has 2 values"},
		{ranges, "7 -2 5", "7 -2 inf", `f:7: "inf"`},
		{ranges, "7 -2 5", "1 -2 5", "f:7: the feature is 1"},
	} {
		text := strings.Replace(c.text, c.old, c.changed, 1)
		_, err := libsvm.Read(t.Context(), strings.NewReader(text), "f")
		if c.text == ranges {
			_, err = libsvm.ReadRange(t.Context(), strings.NewReader(text), "f")
		}
		if err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%q: the error is %v, expected %q", c.changed, err, c.expected)
		}
	}
}

func first[T any](value T, _ error) T { return value }

func FuzzRead(f *testing.F) {
	f.Add(threeClasses)
	f.Add(oneClass)
	f.Add("svm_type nu_svr\nkernel_type sigmoid\ngamma 0\ncoef0 1\nnr_class 2\ntotal_sv 1\nrho 1\nprobA 2\nSV\n1 0:2 9:1\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := libsvm.Read(t.Context(), strings.NewReader(text), "")
		if err != nil {
			return
		}
		must(file.Model())
		x := data.Slice[data.Vector]{data.Point(1, 2, 3), {}}
		if predictions, err := file.Predict(t.Context(), x); err == nil && len(predictions) != len(x) {
			t.Errorf("the predictions are %v", predictions)
		}
		_, _, _ = file.Probabilities(t.Context(), x) // It may refuse, but not panic.
		once := writeToString(file.Write)
		back := must(libsvm.Read(t.Context(), strings.NewReader(once), ""))
		if twice := writeToString(back.Write); twice != once {
			t.Errorf("%q is written as %q", once, twice)
		}
		if actual, expected := fmt.Sprintf("%.6g", first(back.Predict(t.Context(), x))), fmt.Sprintf("%.6g", first(file.Predict(t.Context(), x))); actual != expected {
			t.Errorf("the predictions were %s, and are %s", expected, actual)
		}
	})
}

func FuzzReadRange(f *testing.F) {
	f.Add(ranges)
	f.Add("x\n0 1\n0 1 2\n2 3 3\n")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := libsvm.ReadRange(t.Context(), strings.NewReader(text), "")
		if err != nil {
			return
		}
		if back := must(libsvm.ReadRange(t.Context(), strings.NewReader(writeToString(r.Write)), "")); !reflect.DeepEqual(back, r) {
			t.Errorf("%v is read back as %v", r, back)
		}
		var scaled strings.Builder
		if _, err := r.Scale(t.Context(), &scaled, data.Slice[data.Vector]{data.Point(1, 0, -3), {}}, data.Numbers(1, 2)); err == nil {
			if _, _, err := data.Read(strings.NewReader(scaled.String()), ""); err != nil {
				t.Errorf("the rows are %q: %v", &scaled, err)
			}
		}
	})
}
