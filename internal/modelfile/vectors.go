package modelfile

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// vectorsInfo says how a model file holds the support vectors.
type vectorsInfo struct {
	Layout   string `json:"layout"`
	Count    int    `json:"count"`
	Features int    `json:"features,omitzero"` // of a dense layout
}

const layoutDense, layoutSparse, layoutJSON = "dense", "sparse", "json"

func encodeVectors[S any](k kernel.Kernel[S], samples data.Samples[S]) (vectorsInfo, []pendingArray, error) {
	x, numeric := any(samples).(data.Samples[data.Vector])
	if !numeric {
		text, err := encodeSamples(k, samples)
		return vectorsInfo{Layout: layoutJSON, Count: samples.Len()}, []pendingArray{arrayOf("vectors.json", text)}, err
	}
	m, packed := x.(*data.Matrix)
	if !packed {
		m = data.Collect(x)
	}
	values := arrayOfParts("vectors.value", m.Len(), func(i int) []float64 { return m.At(i).Value })
	if !m.Sparse() && m.Features() > 0 {
		return vectorsInfo{layoutDense, m.Len(), m.Features()}, []pendingArray{values}, nil
	}
	lengths := make([]int, m.Len())
	for i := range lengths {
		lengths[i] = len(m.At(i).Value)
	}
	features := arrayOfParts("vectors.feature", m.Len(), func(i int) []int { return m.At(i).Index })
	return vectorsInfo{Layout: layoutSparse, Count: m.Len()}, []pendingArray{arrayOf("vectors.length", lengths), features, values}, nil
}

// encodeSamples refuses a type that JSON strips of something that the kernel uses, such as an unexported field.
func encodeSamples[S any](k kernel.Kernel[S], samples data.Samples[S]) ([]byte, error) {
	all := make([]S, samples.Len())
	for i := range all {
		all[i] = samples.At(i)
	}
	var back data.Slice[S]
	text, err := json.Marshal(all, fileJSON())
	if err == nil {
		err = json.Unmarshal(text, &back, fileJSON())
	}
	if err == nil && !agreeWithinRounding(probe(k, back, len(all)), probe(k, samples, len(all))) {
		err = errors.New("their kernel values change")
	}
	if err != nil {
		return nil, fmt.Errorf("samples of type %T can't be saved as JSON: %w", *new(S), err)
	}
	return text, nil
}

func decodeVectors[S any](info vectorsInfo, arrays storedArrays) (data.Samples[S], error) {
	if _, numeric := any(*new(S)).(data.Vector); numeric == (info.Layout == layoutJSON) {
		return nil, fmt.Errorf("the model's samples are not of type %T", *new(S))
	}
	if info.Layout == layoutJSON {
		var samples data.Slice[S]
		if err := json.Unmarshal(elements[byte](arrays["vectors.json"]), &samples, fileJSON()); err != nil {
			return nil, fmt.Errorf("the model's samples are not of type %T: %w", *new(S), err)
		}
		return samples, nil
	}
	m, err := decodeMatrix(info, arrays)
	if err != nil {
		return nil, corruptError(fmt.Errorf("support vectors: %w", err))
	}
	return any(m.AsPadded()).(data.Samples[S]), nil // They may lack trailing features of the input.
}

func decodeMatrix(info vectorsInfo, arrays storedArrays) (*data.Matrix, error) {
	values := elements[float64](arrays["vectors.value"])
	switch {
	case info.Layout == layoutDense && info.Features > 0:
		return data.RowMajor(info.Count, info.Features, values)
	case info.Layout == layoutSparse && arrays["vectors.length"].Count == int64(info.Count):
		starts, err := startsOf(arrays["vectors.length"], len(values))
		if err != nil {
			return nil, err
		}
		return data.CSR(starts, elements[int](arrays["vectors.feature"]), values)
	}
	return nil, fmt.Errorf("the layout %q does not fit its arrays", info.Layout)
}

// ownKernel is what a file knows of a kernel that has no expression.
type ownKernel struct {
	Type   string    `json:"type"`
	Gammas []float64 `json:"gammas,omitzero"` // of its built-in parts, which the fit may have chosen
	Values []float64 `json:"values"`          // from probe, to recognize it by
}

const storedProbes = 8

func encodeKernel[S any](k kernel.Kernel[S], vectors data.Samples[S]) (expression string, own *ownKernel) {
	if numeric, ok := any(k).(kernel.Numeric); ok {
		if expression, err := kernel.Format(numeric); err == nil {
			return expression, nil
		}
	}
	return "", &ownKernel{fmt.Sprintf("%T", k), kernel.Gammas(k), probe(k, vectors, storedProbes)}
}

func decodeKernel[S any](h *fileHeader, given kernel.Kernel[S]) (kernel.Kernel[S], error) {
	switch {
	case h.OwnKernel == nil && given != nil:
		return nil, errors.New("the model holds its kernel: open it with Load or Read")
	case h.OwnKernel == nil:
		k, err := kernel.Parse(h.Kernel)
		if err != nil {
			return nil, fmt.Errorf("the model's kernel is corrupt or needs a newer Mercer: %w", err)
		}
		if typed, ok := any(k).(kernel.Kernel[S]); ok {
			return typed, nil
		}
		return nil, fmt.Errorf("the model's samples are not of type %T", *new(S))
	case given == nil:
		return nil, fmt.Errorf("the model's kernel is the Go type %q, which a program must give to LoadWith", h.OwnKernel.Type)
	}
	if err := kernel.Validate(given); err != nil {
		return nil, err
	}
	gammas := h.OwnKernel.Gammas
	if open := kernel.Gammas(given); len(open) != len(gammas) || !slices.Contains(open, 0) {
		return given, nil
	}
	return kernel.MapGammas(given, func(gamma float64) float64 {
		if gamma == 0 {
			gamma = gammas[0]
		}
		gammas = gammas[1:]
		return gamma
	}), nil
}

// probe returns k of each of the first samples with itself and with the next.
func probe[S any](k kernel.Kernel[S], x data.Samples[S], maxCount int) (values []float64) {
	for i := range min(maxCount, x.Len()) {
		values = append(values, k.Eval(x.At(i), x.At(i)), k.Eval(x.At(i), x.At((i+1)%x.Len())))
	}
	return values
}

// agreeWithinRounding allows for another processor's rounding, relative to the largest value.
func agreeWithinRounding(got, expected []float64) bool {
	var largest float64
	for _, value := range expected {
		largest = max(largest, math.Abs(value))
	}
	return slices.EqualFunc(got, expected, func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*largest })
}
