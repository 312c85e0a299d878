package modelfile

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// ErrSeveralTargets is wrapped by the error of reading a model of several targets as a model of one.
var ErrSeveralTargets = errors.New("the model has several targets")

// targetHeader describes the model of one of several targets, whose arrays have the prefix "N/" for target N.
//
// The first target of a basis stores that basis as its vectors, and the kernel's scaling. The first of all stores the
// preparation. Each has the array "indices" into its basis.
type targetHeader struct {
	Name  string `json:"name"`
	Basis int    `json:"basis"`
	// Selected and Labels are those of the target's preparation.
	Selected string     `json:"selected,omitzero"`
	Labels   []string   `json:"labels,omitzero"`
	Model    fileHeader `json:"model"`
}

// WriteMulti writes the model file of several targets to w.
func WriteMulti[S any](w io.Writer, d *modelspec.MultiDefinition[S]) (int64, error) {
	if d.IsSingle() {
		return Write(w, &d.Targets[0].Definition)
	}
	var header struct {
		Targets []targetHeader `json:"targets"`
		Arrays  []arrayInfo    `json:"arrays"`
	}
	var all []pendingArray
	basisCount := 0
	for i, t := range d.Targets {
		entry, stored := targetHeader{Name: t.Name, Basis: t.Basis}, t.Definition
		if p := t.Preparation; p != nil {
			entry.Selected, entry.Labels = p.Selected, p.Labels
		}
		if i > 0 {
			stored.Preparation = nil
		}
		var vectors data.Samples[S]
		if t.Basis == basisCount {
			vectors, basisCount = d.Bases[t.Basis], basisCount+1
		} else {
			stored.Scaling = nil
		}
		h, arrays, err := encode(&stored, vectors)
		if err != nil {
			return 0, err
		}
		h.Arrays = nil
		entry.Model = *h
		header.Targets = append(header.Targets, entry)
		for _, array := range append(arrays, arrayOf("indices", t.Indices)) {
			array.Name = path.Join(strconv.Itoa(i), array.Name)
			all, header.Arrays = append(all, array), append(header.Arrays, array.arrayInfo)
		}
	}
	return writeSections(w, header, all)
}

// LoadMulti is [Load] for a model of any number of targets.
func LoadMulti[S any](path string, k kernel.Kernel[S]) (*modelspec.MultiDefinition[S], error) {
	return loadFile(path, func(in *fileReader) (*modelspec.MultiDefinition[S], error) { return readMulti(in, k) })
}

// ReadMulti is [LoadMulti] for a stream.
func ReadMulti[S any](r io.Reader, k kernel.Kernel[S]) (*modelspec.MultiDefinition[S], error) {
	return readMulti(&fileReader{r: r}, k)
}

func readMulti[S any](in *fileReader, k kernel.Kernel[S]) (*modelspec.MultiDefinition[S], error) {
	header, err := in.header()
	if err != nil {
		return nil, err
	}
	arrays, err := in.readArrays(header.Arrays)
	if err != nil {
		return nil, err
	}
	if header.Targets == nil {
		single, err := decodeModel(header, arrays, k, nil)
		if err != nil {
			return nil, err
		}
		return modelspec.WrapSingle(single), nil
	}
	var names []string
	for _, entry := range header.Targets {
		names = append(names, entry.Name)
	}
	if err := data.CheckTargetNames(names); err != nil {
		return nil, corruptError(err)
	}
	d, groups := new(modelspec.MultiDefinition[S]), groupArrays(arrays)
	for i := range header.Targets {
		if err := decodeTarget(d, &header.Targets[i], groups[strconv.Itoa(i)], k); err != nil {
			return nil, fmt.Errorf("target %q: %w", names[i], err)
		}
	}
	return d, nil
}

// groupArrays returns the arrays of each prefix, by the rest of their names.
func groupArrays(arrays storedArrays) map[string]storedArrays {
	groups := map[string]storedArrays{}
	for name, array := range arrays {
		prefix, rest, _ := strings.Cut(name, "/")
		if groups[prefix] == nil {
			groups[prefix] = storedArrays{}
		}
		groups[prefix][rest] = array
	}
	return groups
}

// decodeTarget appends a target to d, and its basis if that is new.
func decodeTarget[S any](d *modelspec.MultiDefinition[S], entry *targetHeader, arrays storedArrays, k kernel.Kernel[S]) error {
	h, shared := &entry.Model, new(modelspec.Definition[S])
	switch first := slices.IndexFunc(d.Targets, func(t modelspec.NamedDefinition[S]) bool { return t.Basis == entry.Basis }); {
	case first >= 0:
		shared.Scaling = d.Targets[first].Scaling
	case entry.Basis != len(d.Bases):
		return corruptError(fmt.Errorf("its basis is %d, but must be from 0 to %d", entry.Basis, len(d.Bases)))
	default:
		vectors, err := decodeVectors[S](h.Vectors, arrays)
		if err != nil {
			return err
		}
		d.Bases = append(d.Bases, vectors)
	}
	if len(d.Targets) > 0 {
		if h.Preparation = d.Targets[0].Preparation; h.Preparation != nil {
			h.Preparation = h.Preparation.SelectTarget(entry.Selected, entry.Labels)
		}
	}
	basis, indices := d.Bases[entry.Basis], elements[int](arrays["indices"])
	if slices.ContainsFunc(indices, func(index int) bool { return index < 0 || index >= basis.Len() }) {
		return corruptError(fmt.Errorf("it refers to a vector beyond the %d of its basis", basis.Len()))
	}
	shared.Vectors, h.Vectors.Count = data.Subset(basis, indices), len(indices)
	definition, err := decodeModel(h, arrays, k, shared)
	if err != nil {
		return err
	} else if err := d.Append(modelspec.NamedDefinition[S]{Definition: *definition, Name: entry.Name, Basis: entry.Basis, Indices: indices}); err != nil {
		return corruptError(err)
	}
	return nil
}
