package modelspec

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/samples"
)

// MultiDefinition is a model of several targets: a complete [Definition] for each, and the vectors that they share.
type MultiDefinition[S any] struct {
	Targets []NamedDefinition[S]
	// Bases has the vectors of each group of targets whose kernel and scaling are equal.
	Bases []data.Samples[S]
}

// NamedDefinition is the model of one target. Its Vectors are a view of a basis: vector i is entry Indices[i] of it.
type NamedDefinition[S any] struct {
	Definition[S]
	Name    string
	Basis   int
	Indices []int
}

// Names returns the name of each target.
func (d *MultiDefinition[S]) Names() []string {
	names := make([]string, len(d.Targets))
	for i := range d.Targets {
		names[i] = d.Targets[i].Name
	}
	return names
}

// WrapSingle returns a model of one target, which has no name.
func WrapSingle[S any](d *Definition[S]) *MultiDefinition[S] {
	return &MultiDefinition[S]{Targets: []NamedDefinition[S]{{Definition: *d}}}
}

// IsSingle reports whether d comes from [WrapSingle], and so has no bases.
func (d *MultiDefinition[S]) IsSingle() bool { return d.Bases == nil }

// MultiBuilder joins the models of single targets. It keeps each vector once, so that a model can be freed once it is added.
type MultiBuilder[S any] struct {
	targets []NamedDefinition[S]
	bases   []*basisBuilder[S]
}

type basisBuilder[S any] struct {
	firstTarget int
	vectors     data.Slice[S]
	// indicesByRow has the vectors that came from each training row or, for a model without Rows, from each position.
	indicesByRow map[int][]int
}

// Add adds the valid definition of a further target. All must take the same input.
func (b *MultiBuilder[S]) Add(name string, d Definition[S]) error {
	if err := checkJoinable(b.targets, name, &d); err != nil {
		return err
	}
	index := slices.IndexFunc(b.bases, func(basis *basisBuilder[S]) bool { return canShareBasis(&b.targets[basis.firstTarget].Definition, &d) })
	if index < 0 {
		index, b.bases = len(b.bases), append(b.bases, &basisBuilder[S]{firstTarget: len(b.targets), indicesByRow: map[int][]int{}})
	}
	indices := make([]int, d.Vectors.Len())
	for i := range indices {
		row := i
		if d.Rows != nil {
			row = d.Rows[i]
		}
		indices[i] = b.bases[index].intern(row, d.Vectors.At(i))
	}
	d.Vectors = nil
	b.targets = append(b.targets, NamedDefinition[S]{d, name, index, indices})
	return nil
}

// Append adds a target that is valid by itself, or returns an error if it contradicts the earlier ones.
func (d *MultiDefinition[S]) Append(target NamedDefinition[S]) error {
	if err := checkJoinable(d.Targets, target.Name, &target.Definition); err != nil {
		return err
	}
	first := slices.IndexFunc(d.Targets, func(t NamedDefinition[S]) bool { return t.Basis == target.Basis })
	if first >= 0 && !canShareBasis(&d.Targets[first].Definition, &target.Definition) {
		return fmt.Errorf("it shares the vectors of target %q, but has another kernel or scaling", d.Targets[first].Name)
	}
	d.Targets = append(d.Targets, target)
	return nil
}

func checkJoinable[S any](targets []NamedDefinition[S], name string, d *Definition[S]) error {
	if !d.Method.Task().HasTarget() {
		return fmt.Errorf("a %s model has no target, so it can't be one of several", d.Method.Name())
	} else if len(targets) > 0 && !haveSameInput(&targets[0].Definition, d) {
		return fmt.Errorf("the models of targets %q and %q take different columns or features", targets[0].Name, name)
	}
	return nil
}

func canShareBasis[S any](a, b *Definition[S]) bool {
	return reflect.DeepEqual(a.Kernel, b.Kernel) && reflect.DeepEqual(a.Scaling, b.Scaling)
}

func haveSameInput[S any](a, b *Definition[S]) bool {
	if a.Input.Features != b.Input.Features || a.Input.Fixed != b.Input.Fixed {
		return false
	} else if a.Preparation == nil || b.Preparation == nil {
		return a.Preparation == b.Preparation
	}
	return reflect.DeepEqual(a.Preparation.SelectTarget("", nil), b.Preparation.SelectTarget("", nil))
}

// intern returns the index of a vector, which it copies if it is new.
func (b *basisBuilder[S]) intern(row int, sample S) int {
	for _, index := range b.indicesByRow[row] {
		if areEqualSamples(b.vectors[index], sample) {
			return index
		}
	}
	if v, numeric := any(&sample).(*data.Vector); numeric {
		v.Index, v.Value = slices.Clone(v.Index), slices.Clone(v.Value)
	}
	b.indicesByRow[row], b.vectors = append(b.indicesByRow[row], len(b.vectors)), append(b.vectors, sample)
	return len(b.vectors) - 1
}

// areEqualSamples takes a dense and a sparse vector as equal if they have the same non-zero values.
func areEqualSamples[S any](a, b S) bool {
	u, numeric := any(a).(data.Vector)
	if !numeric {
		return reflect.DeepEqual(a, b)
	}
	v := any(b).(data.Vector)
	if slices.Equal(u.Index, v.Index) && slices.Equal(u.Value, v.Value) {
		return true
	}
	u, v = collectNonZeros(u), collectNonZeros(v)
	return slices.Equal(u.Index, v.Index) && slices.Equal(u.Value, v.Value)
}

func collectNonZeros(v data.Vector) (sparse data.Vector) {
	for feature, value := range v.NonZeros() {
		sparse.Index, sparse.Value = append(sparse.Index, feature), append(sparse.Value, value)
	}
	return sparse
}

// Build returns the model of all the targets.
func (b *MultiBuilder[S]) Build() (*MultiDefinition[S], error) {
	d := &MultiDefinition[S]{Targets: b.targets}
	if err := data.CheckTargetNames(d.Names()); err != nil {
		return nil, err
	}
	for _, basis := range b.bases {
		d.Bases = append(d.Bases, samples.Copy(b.targets[basis.firstTarget].Kernel, basis.vectors, nil))
	}
	for i := range d.Targets {
		t := &d.Targets[i]
		t.Vectors = data.Subset(d.Bases[t.Basis], t.Indices)
	}
	return d, nil
}
