// Package bridge runs the requests of the Python package on the Go API. Package native exports its four functions to C.
//
// A request is a JSON object. An array in it is a NumPy array interface: the address, type, shape and strides of memory
// that the caller keeps until [Release] returns. A request runs as a job on a goroutine of its own, and the caller polls
// it with [Wait], so that Python can handle signals between the polls. No Go pointer leaves this package: [Read] copies
// each part of the reply into the caller's memory.
//
// The caller chooses the handle of each job and model before it is created. It can therefore release it wherever an
// exception interrupts it.
package bridge

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mercer-ml/mercer"
)

// pollInterval bounds the time for which Python cannot handle a signal.
const pollInterval = 50 * time.Millisecond

// objects maps each handle to its *job or *storedModel.
var objects sync.Map

// job is one request in progress, and then its reply.
type job struct {
	request
	cancel   context.CancelFunc
	finished chan struct{}
	fraction atomic.Uint64 // the bits of a float64
	isInline bool

	reply  reply
	header []byte // the encoded reply
}

// operations maps the name of each operation to its function, which fills in j.reply.
var operations = map[string]func(j *job, ctx context.Context) error{
	"fit":              (*job).fit,
	"tune":             (*job).tune,
	"predict":          (*job).predict,
	"report":           (*job).writeReport,
	"describe":         (*job).describe,
	"get_dual":         (*job).getDual,
	"get_vectors":      (*job).getVectors,
	"get_hyperplanes":  (*job).getHyperplanes,
	"get_eigenvectors": (*job).getEigenvectors,
	"select_target":    (*job).selectTarget,
	"load":             (*job).load,
	"save":             (*job).save,
}

// Start begins the job of an encoded request, which it does not retain.
func Start(handle int64, encoded []byte) {
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{cancel: cancel, finished: make(chan struct{})}
	err := json.Unmarshal(encoded, &j.request, json.RejectUnknownMembers(true))
	j.isInline = err != nil || j.isShort()
	objects.Store(handle, j)
	if j.isInline {
		j.run(ctx, err)
	} else {
		go j.run(ctx, nil)
	}
}

// run executes the request unless err is set, and encodes the reply. It converts a panic to an error.
func (j *job) run(ctx context.Context, err error) {
	defer close(j.finished)
	defer func() {
		if cause := recover(); cause != nil {
			j.header = encodeFailure(failure{Kind: "internal", Message: fmt.Sprintf("%v\n\n%s", cause, debug.Stack())})
		}
	}()
	if operation, found := operations[j.Operation]; err == nil && found {
		err = operation(j, ctx)
	} else if err == nil {
		err = fmt.Errorf("unknown operation %q", j.Operation)
	}
	if err == nil {
		j.header, err = json.Marshal(&j.reply)
	}
	if err != nil {
		j.header = encodeFailure(j.describeError(err))
	}
}

func (j *job) setProgress(p mercer.Progress) { j.fraction.Store(math.Float64bits(p.Fraction)) }

// getJob returns nil if the handle is not a job's.
func getJob(handle int64) *job {
	object, _ := objects.Load(handle)
	j, _ := object.(*job)
	return j
}

// Wait returns the size of the job's reply, or −1 and its progress if it is still running after pollInterval.
func Wait(handle int64) (size int, fraction float64) {
	j := getJob(handle)
	if j == nil {
		return 0, 0
	}
	if !j.isInline {
		select {
		case <-j.finished:
		case <-time.After(pollInterval):
			return -1, math.Float64frombits(j.fraction.Load())
		}
	}
	return len(j.header), 1
}

// Read copies a part of a finished job's reply to destination: the JSON object for index 0, and then each of its arrays.
func Read(handle int64, index int, destination []byte) {
	switch j := getJob(handle); {
	case j == nil:
	case index == 0:
		copy(destination, j.header)
	case index > 0 && index <= len(j.reply.Arrays):
		j.reply.Arrays[index-1].copyTo(destination)
	}
}

// Release frees a model, or cancels a job and waits for it to stop. It ignores an unknown handle.
func Release(handle int64) {
	object, found := objects.LoadAndDelete(handle)
	if j, isJob := object.(*job); isJob {
		j.cancel()
		if <-j.finished; j.isInline {
			return
		}
	}
	if found {
		scheduleMemoryRelease()
	}
}
