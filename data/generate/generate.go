// Package generate makes data sets for trying out kernel methods.
package generate

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// Set describes a data set. Its shape lies in features 1 and 2, within about [−1, 1]. Two classes are labelled −1 and
// 1, and more from 1 up. A set is the start of any longer one with the same seed.
type Set struct {
	Shape Shape
	Rows  int
	// Extra is the number of further features, which are uniform in [−1, 1] and say nothing about the target.
	Extra int
	// Classes is the number of blobs, 3 by default, or of spiral arms, 2 by default.
	Classes int
	// Noise is the standard deviation of normal noise on features 1 and 2, or on the target of a Surface.
	Noise float64
	Seed  uint64
}

const (
	maxExtra    = 1_000_000
	blockValues = 1 << 15
)

// Check reports whether s describes a data set.
func (s Set) Check() error {
	switch {
	case s.Shape.sampler() == nil:
		var names []string
		for _, shape := range Shapes() {
			names = append(names, string(shape))
		}
		return fmt.Errorf("unknown shape %q: use one of %s", s.Shape, strings.Join(names, ", "))
	case s.Rows < 1:
		return fmt.Errorf("rows must be at least 1, not %d", s.Rows)
	case s.Extra < 0 || s.Extra > maxExtra:
		return fmt.Errorf("extra features must be from 0 to %d, not %d", maxExtra, s.Extra)
	case s.Classes != 0 && s.Shape != Blobs && s.Shape != Spirals:
		return fmt.Errorf("only blobs and spirals take a number of classes, not %s", s.Shape)
	case s.Classes < 0 || s.Classes == 1:
		return fmt.Errorf("classes must be at least 2, not %d", s.Classes)
	case !(s.Noise >= 0 && s.Noise <= 1e6):
		return fmt.Errorf("noise must be from 0 to a million, not %v", s.Noise)
	}
	return nil
}

// Generate returns the whole set.
func (s Set) Generate() (*data.Matrix, data.Target, error) {
	if err := s.Check(); err != nil {
		return nil, data.Target{}, err
	}
	parts := make([]*data.Matrix, s.blocks())
	var y data.Target
	for b := range parts {
		x, target := s.block(b)
		parts[b], y.Values = x, append(y.Values, target.Values...)
	}
	return data.Stack(parts...), y, nil
}

// Write writes the set in LIBSVM's text format, in constant memory, on at most the given number of threads, or all if
// that is 0.
func (s Set) Write(w io.Writer, threads int) error {
	if err := s.Check(); err != nil {
		return err
	}
	pool := parallel.New(threads)
	texts := make([]bytes.Buffer, 4*pool.Threads())
	for first := 0; first < s.blocks(); first += len(texts) {
		count := min(len(texts), s.blocks()-first)
		pool.For(count, func(i int) {
			x, y := s.block(first + i)
			_ = data.Write(&texts[i], x, y) // numeric labels and a buffer leave nothing to fail
		})
		for i := range count {
			if _, err := texts[i].WriteTo(w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Set) blockRows() int { return max(1, blockValues/(2+s.Extra)) }
func (s Set) blocks() int    { return (s.Rows-1)/s.blockRows() + 1 }

// block returns a run of rows. Each run has its own random stream, so that runs can be made in any order.
func (s Set) block(b int) (*data.Matrix, data.Target) {
	random := rand.New(rand.NewPCG(s.Seed, uint64(b)))
	sample, classes := s.Shape.sampler(), cmp.Or(s.Classes, 2)
	if s.Shape == Blobs {
		classes = cmp.Or(s.Classes, 3)
	}
	first := b * s.blockRows()
	target, row := make([]float64, min(s.blockRows(), s.Rows-first)), make([]float64, 2+s.Extra)
	var rows data.Builder
	for i := range target {
		row[0], row[1], target[i] = sample(random, (first+i)%classes, classes)
		if s.Shape == Surface {
			target[i] = round(target[i] + s.Noise*random.NormFloat64())
		} else {
			row[0], row[1] = row[0]+s.Noise*random.NormFloat64(), row[1]+s.Noise*random.NormFloat64()
		}
		row[0], row[1] = round(row[0]), round(row[1])
		for k := range s.Extra {
			row[2+k] = round(uniform(random))
		}
		rows.Append(data.Point(row...))
	}
	return rows.Matrix(), data.Numbers(target...)
}

// round keeps six decimals, which halves the size of a file.
func round(x float64) float64 { return math.Round(x*1e6) / 1e6 }
