//go:build !unix

package simd

import (
	"slices"
	"testing"
)

func guarded[E any](_ *testing.T, values []E, _ bool) []E { return slices.Clone(values) }
