package kernel

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// Format returns the expression that [Parse] turns back into k, to the last digit. Only a sum or product of one kernel
// comes back simpler, as that kernel. It is an error if k is not valid or contains a kernel of your own.
func Format(k Numeric) (string, error) {
	if err := Validate(k); err != nil {
		return "", err
	}
	var f formatter
	if text := f.operand(k, asSum); f.err == nil {
		return text, nil
	}
	return "", f.err
}

// precedence is how tightly an expression holds together. An operand that binds too loosely needs parentheses.
type precedence int

const (
	asSum precedence = iota
	asProduct
	asPower
	asAtom
)

type formatter struct{ err error }

func (f *formatter) operand(k Numeric, needed precedence) string {
	text, level := f.expression(dereference(k))
	if level < needed {
		return "(" + text + ")"
	}
	return text
}

func (f *formatter) expression(k Numeric) (string, precedence) {
	switch k := k.(type) {
	case Sum[data.Vector]:
		return f.list(k, " + ", asSum)
	case Product[data.Vector]:
		return f.list(k, "*", asProduct)
	case Affine[data.Vector]:
		text := f.operand(k.Kernel, asPower)
		if k.Factor != 1 || k.Offset == 0 {
			text = formatNumber(k.Factor) + "*" + text
		}
		switch {
		case k.Offset > 0:
			return text + " + " + formatNumber(k.Offset), asSum
		case k.Offset < 0:
			return text + " - " + formatNumber(-k.Offset), asSum
		}
		return text, asProduct
	case Power[data.Vector]:
		return f.operand(k.Kernel, asAtom) + "^" + strconv.Itoa(k.Exponent), asPower
	case Normalized[data.Vector]:
		return "normalize(" + f.operand(k.Kernel, asSum) + ")", asAtom
	case Columns:
		return f.operand(k.Kernel, asAtom) + "[" + formatRanges(k.Features) + "]", asAtom
	}
	return f.builtin(k), asAtom
}

func (f *formatter) list(kernels []Numeric, operator string, level precedence) (string, precedence) {
	if len(kernels) == 1 {
		return f.expression(dereference(kernels[0]))
	}
	texts := make([]string, len(kernels))
	for i, k := range kernels {
		texts[i] = f.operand(k, level+1)
	}
	return strings.Join(texts, operator), level
}

// builtin formats a kernel that is not a combination. It omits a width that is left to the data.
func (f *formatter) builtin(k Numeric) string {
	d := kernelspec.Lookup(k)
	if d == nil {
		f.err = fmt.Errorf("the kernel %T is not built in, so it has no expression", k)
		return ""
	}
	var args []string
	for i, value := range d.Values(k) {
		if parameter := d.Parameters[i]; value != 0 || !parameter.Kind.IsWidth() {
			args = append(args, parameter.Name+"="+formatNumber(value))
		}
	}
	if args == nil {
		return d.Name
	}
	return d.Name + "(" + strings.Join(args, ", ") + ")"
}

func formatNumber(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }

func formatRanges(features []int) string {
	var texts []string
	for len(features) > 0 {
		run := 1
		for run < len(features) && features[run]-features[0] == run {
			run++
		}
		text := strconv.Itoa(features[0])
		if run > 1 {
			text += "-" + strconv.Itoa(features[run-1])
		}
		texts, features = append(texts, text), features[run:]
	}
	return strings.Join(texts, ",")
}
