package modelfile

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/modelspec"
	"github.com/mercer-ml/mercer/kernel"
)

// fileHeader is the part of a definition that is small, or that people may need to read.
type fileHeader struct {
	Method          string                     `json:"method"`
	Parameters      jsontext.Value             `json:"parameters"`
	Kernel          string                     `json:"kernel,omitzero"`
	OwnKernel       *ownKernel                 `json:"own_kernel,omitzero"`
	Preparation     *table.Preparation         `json:"preparation,omitzero"`
	Input           modelspec.Input            `json:"input,omitzero"`
	Scaled          bool                       `json:"scaled,omitzero"`
	Encoding        data.Encoding              `json:"encoding,omitzero"`
	FeatureWeights  []modelspec.FeatureWeight  `json:"feature_weights,omitzero"`
	TargetTransform *modelspec.TargetTransform `json:"target_transform,omitzero"`
	Classes         []float64                  `json:"classes,omitzero"`
	ClassNames      []string                   `json:"class_names,omitzero"`
	Vectors         vectorsInfo                `json:"vectors"`
	Calibration     *modelspec.Calibration     `json:"calibration,omitzero"`
	Intervals       *modelspec.Intervals       `json:"intervals,omitzero"`
	Threshold       *modelspec.Threshold       `json:"threshold,omitzero"`
	PositiveClass   string                     `json:"positive_class,omitzero"`
	Summary         modelspec.Summary          `json:"summary"`
	Search          *modelspec.Search          `json:"search,omitzero"`
	Arrays          []arrayInfo                `json:"arrays"`
	// Targets replaces all the other members but Arrays in a model of several targets.
	Targets []targetHeader `json:"targets,omitzero"`
}

// fileJSON orders maps, keeps nil apart from empty, and writes as strings the numbers that JSON lacks.
func fileJSON() json.Options {
	return json.JoinOptions(json.Deterministic(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true),
		json.WithMarshalers(json.MarshalToFunc(func(out *jsontext.Encoder, value float64) error {
			if number.IsFinite(value) {
				return errors.ErrUnsupported
			}
			return out.WriteToken(jsontext.String(fmt.Sprint(value)))
		})),
		json.WithUnmarshalers(json.UnmarshalFromFunc(func(in *jsontext.Decoder, value *float64) error {
			if in.PeekKind() != '"' {
				return errors.ErrUnsupported
			}
			token, err := in.ReadToken()
			if err == nil {
				*value, err = strconv.ParseFloat(token.String(), 64)
			}
			return err
		})))
}

// encode stores the given vectors, unless they are nil, in place of those of d.
func encode[S any](d *modelspec.Definition[S], vectors data.Samples[S]) (*fileHeader, []pendingArray, error) {
	h := &fileHeader{
		Method: d.Method.Name(), Preparation: d.Preparation, Input: d.Input, Scaled: d.Scaling != nil,
		Classes: d.Classes.Values, ClassNames: d.Classes.Names, Calibration: d.Calibration, Summary: d.Summary, Search: d.Search,
		FeatureWeights: d.FeatureWeights, TargetTransform: d.TargetTransform, Threshold: d.Threshold, Intervals: d.Intervals, PositiveClass: d.PositiveClass,
	}
	var err error
	if h.Parameters, err = json.Marshal(d.Method, fileJSON()); err != nil {
		return nil, nil, err
	}
	h.Kernel, h.OwnKernel = encodeKernel(d.Kernel, d.Vectors)
	var arrays []pendingArray
	if vectors != nil {
		if h.Vectors, arrays, err = encodeVectors(d.Kernel, vectors); err != nil {
			return nil, nil, err
		}
	}
	if d.Rows != nil {
		arrays = append(arrays, arrayOf("rows", d.Rows))
	}
	arrays = append(arrays, encodeFunctions(d.Functions)...)
	if d.Scaling != nil {
		h.Encoding = d.Scaling.Encoding
		arrays = append(arrays, encodeMaps("shifted", d.Scaling.Shifted)...)
		arrays = append(arrays, encodeMaps("scaled", d.Scaling.Scaled)...)
	}
	for _, array := range arrays {
		h.Arrays = append(h.Arrays, array.arrayInfo)
	}
	return h, arrays, nil
}

// decodeModel takes the vectors and the default scaling from shared, unless that is nil.
func decodeModel[S any](h *fileHeader, arrays storedArrays, given kernel.Kernel[S], shared *modelspec.Definition[S]) (*modelspec.Definition[S], error) {
	if err := arrays.checkCounts(h.Vectors.Count); err != nil {
		return nil, corruptError(err)
	}
	d := modelspec.Definition[S]{
		Preparation: h.Preparation, Input: h.Input, Classes: data.Target{Values: h.Classes, Names: h.ClassNames},
		Rows: elements[int](arrays["rows"]), Calibration: h.Calibration, Summary: h.Summary, Search: h.Search,
		FeatureWeights: h.FeatureWeights, TargetTransform: h.TargetTransform, Threshold: h.Threshold, Intervals: h.Intervals, PositiveClass: h.PositiveClass,
	}
	var err error
	if d.Method, err = decodeMethod(h.Method, h.Parameters); err != nil {
		return nil, err
	}
	if d.Kernel, err = decodeKernel(h, given); err != nil {
		return nil, err
	}
	if shared != nil {
		d.Vectors, d.Scaling = shared.Vectors, shared.Scaling
	} else if d.Vectors, err = decodeVectors[S](h.Vectors, arrays); err != nil {
		return nil, err
	}
	if d.Functions, err = decodeFunctions(arrays); err != nil {
		return nil, corruptError(err)
	}
	if h.Scaled {
		shifted, errShifted := decodeMaps("shifted", arrays)
		scaled, errScaled := decodeMaps("scaled", arrays)
		if err := cmp.Or(errShifted, errScaled); err != nil {
			return nil, corruptError(err)
		}
		d.Scaling = &data.Scaling{Shifted: shifted, Scaled: scaled, Encoding: h.Encoding}
	}
	if err := modelspec.Check(&d); err != nil {
		return nil, corruptError(err)
	}
	if h.OwnKernel != nil && !agreeWithinRounding(probe(d.Kernel, d.Vectors, storedProbes), h.OwnKernel.Values) {
		return nil, fmt.Errorf("the given kernel's values differ from those of the %s that the model was fitted with", h.OwnKernel.Type)
	}
	return &d, nil
}

func decodeMethod(name string, parameters jsontext.Value) (modelspec.Method, error) {
	descriptor := modelspec.LookupMethod(name)
	if descriptor == nil {
		return nil, fmt.Errorf("the model's method %q needs a newer Mercer", name)
	}
	method := reflect.New(reflect.TypeOf(descriptor.Method))
	if err := json.Unmarshal(parameters, method.Interface(), fileJSON()); err != nil {
		return nil, corruptError(err)
	}
	return method.Elem().Interface().(modelspec.Method), nil
}

func encodeFunctions(functions []modelspec.Function) []pendingArray {
	lengths, biases := make([]int, len(functions)), make([]float64, len(functions))
	for i, f := range functions {
		lengths[i], biases[i] = len(f.Coef), f.Bias
	}
	return []pendingArray{
		arrayOf("functions.length", lengths), arrayOf("functions.bias", biases),
		arrayOfParts("functions.vector", len(functions), func(i int) []int { return functions[i].Vectors }),
		arrayOfParts("functions.coef", len(functions), func(i int) []float64 { return functions[i].Coef }),
	}
}

func decodeFunctions(arrays storedArrays) ([]modelspec.Function, error) {
	biases := elements[float64](arrays["functions.bias"])
	vectors, coef := elements[int](arrays["functions.vector"]), elements[float64](arrays["functions.coef"])
	starts, err := startsOf(arrays["functions.length"], len(coef))
	if err != nil {
		return nil, err
	}
	if len(vectors) != len(coef) || len(starts) != len(biases)+1 {
		return nil, errors.New("the functions' arrays differ in length")
	}
	functions := make([]modelspec.Function, len(biases))
	for i, bias := range biases {
		functions[i].Bias = bias
		if lo, hi := starts[i], starts[i+1]; lo < hi {
			functions[i].Vectors, functions[i].Coef = vectors[lo:hi:hi], coef[lo:hi:hi]
		}
	}
	return functions, nil
}

func encodeMaps(name string, maps []data.FeatureMap) []pendingArray {
	features, centers, factors := make([]int, len(maps)), make([]float64, len(maps)), make([]float64, len(maps))
	origins, widths := make([]float64, len(maps)), make([]float64, len(maps))
	for i, m := range maps {
		features[i], centers[i], factors[i], origins[i], widths[i] = m.Feature, m.Center, m.Factor, m.Log.Origin, m.Log.Width
	}
	arrays := []pendingArray{arrayOf(name+".feature", features), arrayOf(name+".center", centers), arrayOf(name+".factor", factors)}
	if slices.ContainsFunc(widths, func(width float64) bool { return width != 0 }) {
		arrays = append(arrays, arrayOf(name+".log_origin", origins), arrayOf(name+".log_width", widths))
	}
	return arrays
}

func decodeMaps(name string, arrays storedArrays) (maps []data.FeatureMap, err error) {
	features := elements[int](arrays[name+".feature"])
	centers, factors := elements[float64](arrays[name+".center"]), elements[float64](arrays[name+".factor"])
	origins, widths := elements[float64](arrays[name+".log_origin"]), elements[float64](arrays[name+".log_width"])
	if len(centers) != len(features) || len(factors) != len(features) || len(origins) != len(widths) || len(widths) > 0 && len(widths) != len(features) {
		return nil, errors.New("the scaling's arrays differ in length")
	}
	for i, feature := range features {
		maps = append(maps, data.FeatureMap{Feature: feature, Center: centers[i], Factor: factors[i]})
	}
	for i, width := range widths {
		maps[i].Log = data.LogTransform{Origin: origins[i], Width: width}
	}
	return maps, nil
}
