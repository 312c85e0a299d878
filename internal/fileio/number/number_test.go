package number

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func checkAgainstStrconv(t *testing.T, text string) {
	t.Helper()
	expected, err := strconv.ParseFloat(text, 64)
	decimal := err == nil && strings.Trim(text, "0123456789+-.eE") == "" && !strings.ContainsAny(text, "xX_")
	actual, ok := Parse(text)
	if ok != decimal || ok && math.Float64bits(actual) != math.Float64bits(expected) {
		t.Fatalf("Parse(%q) = %v, %v; expected %v, %v", text, actual, ok, expected, decimal)
	}
}

func TestRandomNumbersAreCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		x := random.NormFloat64() * math.Pow(10, float64(random.IntN(40)-20))
		checkAgainstStrconv(t, strconv.FormatFloat(x, "feg"[random.IntN(3)], random.IntN(24)-1, 64))
		if back, _ := Parse(Append(nil, x)); back != x {
			t.Fatalf("%v came back as %v", x, back)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"", ".", "-", "+.5", "5.", "-0", "1e", "1e+", "1E-3", "1e999", "1e-999", "nan", "inf", "0x10", "1_0", "1,5", "+-1",
		"9007199254740993", "18446744073709551617", "0.00000000000000000001", "4.9e-324",
	} {
		f.Add(text)
	}
	f.Fuzz(checkAgainstStrconv)
}
