package bridge

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
)

// request has the arguments of all operations.
type request struct {
	Operation string `json:"operation"`
	// Model is the handle of the model that the operation uses or creates.
	Model int64 `json:"model"`
	// Source is the handle of a model of several targets, of which TargetIndex selects one.
	Source      int64 `json:"source"`
	TargetIndex int   `json:"target_index"`
	// Jobs is scikit-learn's n_jobs: a negative value counts back from the number of threads, and 0 means all.
	Jobs int `json:"n_jobs"`

	// The samples are one of Matrix and Frame.
	Matrix  *matrix `json:"matrix"`
	Frame   *frame  `json:"frame"`
	Target  *target `json:"target"`
	Weights *array  `json:"weights"`

	Fit    fitOptions    `json:"fit"`
	Search searchOptions `json:"search"`
	Seed   uint64        `json:"seed"`

	// Output, Voting and Level select the result of a prediction.
	Output string  `json:"output"`
	Voting string  `json:"voting"`
	Level  float64 `json:"level"`

	// Width and Sparse give the form of the vectors in a reply.
	Width  int  `json:"width"`
	Sparse bool `json:"sparse"`

	// A model file is at Path, or else in Content.
	Path    *array `json:"path"`
	Content *array `json:"content"`
	Title   string `json:"title"`
}

// getThreadCount returns the number of threads that Jobs stands for, or 0 for all.
func (r *request) getThreadCount() int {
	if r.Jobs < 0 {
		return max(1, runtime.GOMAXPROCS(0)+1+r.Jobs)
	}
	return r.Jobs
}

func (r *request) newPool() *parallel.Pool { return parallel.New(r.getThreadCount()) }

// reply is the result of a job.
type reply struct {
	Value any `json:"value,omitzero"`
	// Warning says why a fit did not converge.
	Warning string        `json:"warning,omitzero"`
	Arrays  []outputArray `json:"arrays,omitzero"`
	Failure *failure      `json:"failure,omitzero"`
}

// outputArray is an array in C order, for which Python allocates the memory.
type outputArray struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Shape  []int  `json:"shape"`
	copyTo func(destination []byte)
}

// addRows adds to a reply the array that consists of the rows, one after another.
func addRows[T float64 | int | byte](r *reply, name string, rows [][]T, shape ...int) {
	typeName := "float64"
	switch any(T(0)).(type) {
	case int:
		typeName = "intp"
	case byte:
		typeName = "uint8"
	}
	r.Arrays = append(r.Arrays, outputArray{name, typeName, shape, func(destination []byte) {
		values := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(destination))), len(destination)/int(unsafe.Sizeof(T(0))))
		for _, row := range rows {
			values = values[copy(values, row):]
		}
	}})
}

// addVector adds a one-dimensional array to a reply.
func addVector[T float64 | int | byte](r *reply, name string, values []T) {
	addRows(r, name, [][]T{values}, len(values))
}

// failure describes an exception. Its Kind is "value", "os" or "internal".
type failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Errno   int    `json:"errno,omitzero"`
}

func encodeFailure(f failure) []byte {
	encoded, _ := json.Marshal(reply{Failure: &f}, jsontext.AllowInvalidUTF8(true)) // Nothing else in it can fail.
	return encoded
}

// describeError rewrites the position of an error as a Python index, which counts from 0.
func (r *request) describeError(err error) failure {
	if errno, found := errors.AsType[syscall.Errno](err); found {
		return failure{"os", err.Error(), int(errno)}
	}
	if cause, found := errors.AsType[*data.RowError](err); found {
		err = fmt.Errorf("the sample at index %d: %w", cause.Row, cause.Err)
	} else if cause, found := errors.AsType[*data.Error](err); found && r.Frame != nil && cause.Line > 0 {
		err = fmt.Errorf("the row of X at index %d: %w", cause.Line-1, cause.Err)
	}
	return failure{Kind: "value", Message: err.Error()}
}
