package kernel

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data"
)

// Parse returns the valid kernel that an expression describes, such as
//
//	rbf(gamma=0.5)
//	(linear + 1)^5
//	2*laplace[1-3,7] + normalize(poly(degree=2))
//
// A kernel is written as its name, with any of its parameters in parentheses. docs/kernels.md lists them all.
// A width that is left out stays zero, for [Resolve] to choose.
//
// Kernels combine by +, * and whole powers, with each other and with numbers. Brackets restrict one to the columns
// listed. An error at one position in the expression is an [*ExpressionError].
func Parse(expression string) (Numeric, error) { return ParseWith(expression, Parameters{}) }

// Parameters holds values given apart from an expression, as by flags. A nil field is not given.
type Parameters struct {
	Gamma  *float64 // as defined by [Gammas]
	Degree *int
	Coef0  *float64
}

// ParseWith is like [Parse], and gives each parameter to every kernel in the expression that has it and leaves it open.
// It is an error if a parameter applies to none.
func ParseWith(expression string, given Parameters) (Numeric, error) {
	p := parser{text: expression, given: given, unused: given}
	if given.Gamma != nil {
		if err := checkPositive("gamma", *given.Gamma); err != nil {
			return nil, err
		}
	}
	p.next()
	k := p.kernel(p.sum())
	if p.token != "" {
		p.unexpected("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	var unused string
	switch {
	case p.unused.Gamma != nil:
		unused = "gamma"
	case p.unused.Degree != nil:
		unused = "degree"
	case p.unused.Coef0 != nil:
		unused = "coef0"
	}
	if unused != "" {
		return nil, fmt.Errorf("%s has nothing to apply to: the kernel %.80q has none, or sets its own", unused, expression)
	}
	if err := Validate(k); err != nil {
		return nil, err
	}
	return k, nil
}

type parser struct {
	scanner
	nodeCounts
	given, unused Parameters
	depth         int
}

// operand is a kernel or, if that is nil, a number.
type operand struct {
	offset   int
	kernel   Numeric
	number   float64
	multiple bool // kernel is an Affine outside any parentheses, which an offset may still join
}

// checkNew checks a new kernel, so that an error is reported where it is written.
func (p *parser) checkNew(at int, k Numeric) operand {
	if p.parts++; p.parts > MaxParts {
		p.check(at, errTooManyParts)
	}
	p.check(at, validateOwnFields(k))
	return operand{offset: at, kernel: k}
}

func (p *parser) kernel(o operand) Numeric {
	if o.kernel == nil {
		p.check(o.offset, errors.New("expected a kernel, but found only a number"))
	}
	return o.kernel
}

func (p *parser) number(o operand) float64 {
	if o.kernel != nil {
		p.check(o.offset, errors.New("expected a number, but found a kernel"))
	}
	return o.number
}

func (p *parser) sum() operand {
	var terms Sum[data.Vector]
	var offset float64
	var result operand
	at := p.start
	for sign := 1.0; sign != 0; {
		term := p.product()
		if term.kernel == nil {
			offset += sign * term.number
		} else {
			p.checkSign(term, sign)
			terms, result = append(terms, term.kernel), term
		}
		switch {
		case p.accept("+"):
			sign = 1
		case p.accept("-"):
			sign = -1
		default:
			sign = 0
		}
	}
	if len(terms) > 1 {
		result = p.checkNew(at, terms)
	}
	switch {
	case len(terms) == 0:
		return operand{offset: at, number: offset}
	case offset == 0:
		return operand{offset: at, kernel: result.kernel}
	case result.multiple:
		k := result.kernel.(Affine[data.Vector])
		k.Offset = offset
		p.parts--
		return p.checkNew(at, k)
	}
	return p.checkNew(at, Affine[data.Vector]{result.kernel, 1, offset})
}

func (p *parser) checkSign(o operand, sign float64) {
	if sign < 0 && o.kernel != nil {
		p.check(o.offset, errors.New("a kernel cannot be subtracted or negated: only positive multiples are kernels"))
	}
}

func (p *parser) product() operand {
	var factors Product[data.Vector]
	at, scale, scaled := p.start, 1.0, false
	for more := true; more; more = p.accept("*") {
		if factor := p.power(); factor.kernel != nil {
			factors = append(factors, factor.kernel)
		} else {
			scale, scaled = scale*factor.number, true
		}
		for p.accept("/") {
			scale, scaled = scale/p.number(p.power()), true
		}
	}
	result := operand{offset: at, number: scale}
	switch len(factors) {
	case 0:
		return result
	case 1:
		result.kernel = factors[0]
	default:
		result = p.checkNew(at, factors)
	}
	if scaled {
		result = p.checkNew(at, Affine[data.Vector]{result.kernel, scale, 0})
		result.multiple = true
	}
	return result
}

// power is on every cycle of the grammar, so it is where recursion is bounded. Format needs one level for each of a
// kernel's, and a few for a parameter.
func (p *parser) power() operand {
	at := p.start
	defer func() { p.depth-- }()
	if p.depth++; p.depth > MaxDepth+4 {
		p.check(at, errTooDeep)
		return operand{}
	}
	if p.accept("+") {
		return p.power()
	}
	if p.accept("-") {
		negated := p.power()
		p.checkSign(negated, -1)
		return operand{offset: at, number: -negated.number}
	}
	base := p.atom()
	for p.accept("[") {
		base = p.checkNew(at, Columns{p.kernel(base), p.features()})
	}
	if !p.accept("^") {
		return base
	}
	exponent := p.power()
	if base.kernel == nil {
		return operand{offset: at, number: math.Pow(base.number, p.number(exponent))}
	}
	p.check(exponent.offset, checkDegree("a kernel's exponent", p.number(exponent)))
	return p.checkNew(at, Power[data.Vector]{base.kernel, int(exponent.number)})
}

func (p *parser) atom() operand {
	at, token := p.start, p.token
	switch {
	case token == "(":
		return p.parenthesized()
	case startsWithAny(token, "0123456789."):
		value, err := strconv.ParseFloat(token, 64)
		if err != nil || value == 0 && startsWithAny(strings.TrimLeft(token, "0."), "123456789") {
			p.failf(at, "%.40q is not a number that float64 can hold", token)
		}
		p.next()
		return operand{offset: at, number: value}
	case p.accept("normalize"), p.accept("normalise"):
		return p.checkNew(at, Normalized[data.Vector]{p.kernel(p.parenthesized())})
	case p.accept("tanh"):
		return p.checkNew(at, p.tanh(p.parenthesized()))
	case startsWithAny(token, "abcdefghijklmnopqrstuvwxyz"):
		return p.checkNew(at, p.builtin())
	}
	p.unexpected("a kernel or a number")
	return operand{offset: at}
}

func (p *parser) parenthesized() operand {
	p.expect("(")
	inside := p.sum()
	p.expect(")")
	return inside
}

func (p *parser) tanh(of operand) Sigmoid {
	k, ok := of.kernel.(Affine[data.Vector])
	if !ok {
		k = Affine[data.Vector]{of.kernel, 1, 0}
	}
	if _, ok := k.Kernel.(Linear); !ok {
		p.check(of.offset, errors.New("tanh takes only the form tanh(gamma*linear + coef0)"))
	}
	return Sigmoid{k.Factor, k.Offset}
}

// features reads a list of columns and ranges, up to its closing bracket.
func (p *parser) features() (features []int) {
	for more := true; more; more = p.accept(",") {
		at := p.start
		from := p.feature()
		to := from
		if p.accept("-") {
			to = p.feature()
		}
		switch {
		case to < from:
			p.failf(at, "the range %d-%d runs backwards", from, to)
		case to-from >= MaxColumns-p.columns:
			p.check(at, errTooManyColumns)
		default:
			p.columns += to - from + 1
			for i := range to - from + 1 {
				features = append(features, from+i)
			}
		}
	}
	p.expect("]")
	slices.Sort(features)
	return slices.Compact(features)
}

func (p *parser) feature() int {
	feature, err := strconv.Atoi(p.token)
	if err != nil {
		p.unexpected("a column's number")
	}
	p.next()
	return feature
}
