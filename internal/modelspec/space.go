package modelspec

import (
	"fmt"
	"slices"
	"strings"
)

// Space is where a fit does its arithmetic. It changes the time and the memory, not the optimum.
type Space int

const (
	// SpaceAuto is whichever of the others a cost model finds quicker.
	SpaceAuto Space = iota
	// SpaceKernel works on kernel values. A pass over n rows of d features costs O(n²·d).
	SpaceKernel
	// SpaceLifted works on the features of feature.Exact, which the kernel must have. At degree p a pass costs O(n·dᵖ).
	SpaceLifted
)

var spaceNames = []string{"auto", "kernel", "lifted"}

// String returns auto, kernel or lifted.
func (s Space) String() string {
	if s < 0 || int(s) >= len(spaceNames) {
		return fmt.Sprintf("Space(%d)", int(s))
	}
	return spaceNames[s]
}

// MarshalText returns the name of s, or an error if s is none of the constants.
func (s Space) MarshalText() ([]byte, error) {
	text := []byte(s.String())
	return text, s.UnmarshalText(text)
}

// UnmarshalText sets s from its name.
func (s *Space) UnmarshalText(text []byte) error {
	i := slices.Index(spaceNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("the space %q is not one of %s", text, strings.Join(spaceNames, ", "))
	}
	*s = Space(i)
	return nil
}
