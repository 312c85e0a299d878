package kernel

import (
	"errors"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer/internal/kernelspec"
)

// builtin parses the name of a built-in kernel and its arguments.
func (p *parser) builtin() Numeric {
	offset, name := p.start, p.token
	p.next()
	for _, d := range kernelspec.All() {
		if d.Name == name || slices.Contains(d.Aliases, name) {
			args, values := p.arguments(d), make([]float64, len(d.Parameters))
			for i, parameter := range d.Parameters {
				values[i] = p.parameterValue(parameter, args)
			}
			return d.New(values).(Numeric)
		}
		if message, ambiguous := d.Ambiguous[name]; ambiguous {
			p.check(offset, errors.New(message))
		}
	}
	p.failf(offset, "there is no kernel %.40q: the kernels are %s", name, strings.Join(kernelspec.Names(), ", "))
	return nil
}

// arguments parses the parenthesized list after a kernel's name, if there is one.
func (p *parser) arguments(d *kernelspec.Descriptor) map[string]operand {
	args := map[string]operand{}
	if !p.accept("(") || p.accept(")") {
		return args
	}
	var names []string
	for _, parameter := range d.Parameters {
		for _, spelling := range spellingsOf(parameter) {
			names = append(names, spelling.Name)
		}
	}
	for more := true; more; more = p.accept(",") {
		offset, name := p.start, p.token
		switch _, repeated := args[name]; {
		case repeated:
			p.failf(offset, "%s is given twice", name)
		case len(names) == 0:
			p.failf(offset, "%s has no parameters", d.Name)
		case d.Ambiguous[name] != "":
			p.check(offset, errors.New(d.Ambiguous[name]))
		case !slices.Contains(names, name):
			p.unexpected("a parameter of " + d.Name + " (" + strings.Join(names, ", ") + ")")
		}
		p.next()
		p.expect("=")
		args[name] = operand{offset: offset, number: p.number(p.sum())}
	}
	p.expect(")")
	return args
}

// spellingsOf returns a parameter's own name, and then its other spellings.
func spellingsOf(parameter kernelspec.Parameter) []kernelspec.Spelling {
	own := kernelspec.Spelling{Name: parameter.Name, Convert: func(value float64) float64 { return value }}
	return append([]kernelspec.Spelling{own}, parameter.Spellings...)
}

// parameterValue returns the value in the expression, or else the one given to ParseWith, or else the default.
func (p *parser) parameterValue(parameter kernelspec.Parameter, args map[string]operand) (value float64) {
	var written string
	for _, spelling := range spellingsOf(parameter) {
		arg, found := args[spelling.Name]
		if !found {
			continue
		}
		if written != "" {
			p.failf(max(arg.offset, args[written].offset), "%s and %s set the same thing: give one", written, spelling.Name)
		}
		if parameter.Kind.IsWidth() {
			p.check(arg.offset, checkPositive(spelling.Name, arg.number))
		} else if parameter.Kind == kernelspec.Degree {
			p.check(arg.offset, checkDegree(spelling.Name, arg.number))
		}
		written, value = spelling.Name, spelling.Convert(arg.number)
	}
	switch kind := parameter.Kind; {
	case written != "":
		return value
	case kind.IsWidth() && p.given.Gamma != nil:
		p.unused.Gamma = nil
		return convertWidth(kind, *p.given.Gamma)
	case kind == kernelspec.Degree && p.given.Degree != nil:
		p.unused.Degree = nil
		return float64(*p.given.Degree)
	case kind == kernelspec.Coef0 && p.given.Coef0 != nil:
		p.unused.Coef0 = nil
		return *p.given.Coef0
	}
	return parameter.Default
}
