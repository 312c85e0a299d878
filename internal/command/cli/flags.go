package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// flagValue is a flag that is checked as it is parsed. Since a value that the user gives is checked apart from the
// default, -C 0 can be an error although a zero C stands for the default.
type flagValue[T any] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
}

func value[T any](target *T, kind string, parse func(string) (T, error)) pflag.Value {
	return flagValue[T]{target, kind, parse}
}

func (f flagValue[T]) String() string { return "" }
func (f flagValue[T]) Type() string   { return f.kind }

func (f flagValue[T]) Set(text string) (err error) {
	*f.target, err = f.parse(text)
	return err
}

// optional is for a flag that is nil until it is given.
func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		parsed, err := parse(text)
		return &parsed, err
	}
}

func newNumberParser(rule string, holds func(float64) bool) func(string) (float64, error) {
	return func(text string) (float64, error) {
		if x, ok := number.Parse(text); ok && holds(x) {
			return x, nil
		}
		return 0, errors.New("it must be " + rule)
	}
}

var (
	finite      = newNumberParser("a finite number", func(float64) bool { return true })
	positive    = newNumberParser("a finite number above 0", func(x float64) bool { return x > 0 })
	notNegative = newNumberParser("a finite number of 0 or more", func(x float64) bool { return x >= 0 })
	share       = newNumberParser("above 0 and at most 1", func(x float64) bool { return x > 0 && x <= 1 })
)

func atLeast(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n >= least {
			return n, nil
		}
		return 0, fmt.Errorf("it must be a whole number of %d or more", least)
	}
}

// addChoice declares a flag that takes one of some words, and completes them.
func addChoice[T ~string](cmd *cobra.Command, flags *pflag.FlagSet, target *T, name, usage string, choices ...string) {
	flags.Var(value(target, "NAME", func(text string) (T, error) {
		if text = strings.ToLower(text); !slices.Contains(choices, text) {
			return "", errors.New("it must be one of " + strings.Join(choices, ", "))
		}
		return T(text), nil
	}), name, strings.Join(choices, "|")+": "+usage)
	registerCompletions(cmd, name, choices...)
}

func registerCompletions(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// findGivenFlag returns the first of the named flags that is on the command line, as a user would write it, or "".
func findGivenFlag(flags *pflag.FlagSet, names ...string) string {
	for _, name := range names {
		if flags.Changed(name) && flags.Lookup(name).Shorthand != "" {
			return "-" + flags.Lookup(name).Shorthand
		} else if flags.Changed(name) {
			return "--" + name
		}
	}
	return ""
}
