package nystrom

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/solver/loss"
)

// Address is where another process finds the rows of a problem.
type Address struct {
	// Data names the rows that the blocks are cut from, and Subproblem the rest of what it takes to load them.
	Data, Subproblem codec.Hash
}

const passes exec.Kind[pass, sums, blockJob] = "blocks"

// remotePass is the form in which a worker receives a pass.
type remotePass struct {
	Pass       pass
	Loss       codec.Variant
	Address    Address
	CacheBytes cacheBytes
}

func (s *optimizer) describeRemoteJobs(p pass, jobCount int) *exec.RemoteSpec[pass, sums, blockJob] {
	return &exec.RemoteSpec[pass, sums, blockJob]{Kind: passes,
		KernelValues: 2 * float64(s.Rows.Count()) * float64(len(s.Sample.Centers)) / float64(jobCount),
		Share: func(ctx context.Context, sink codec.Sink, options *exec.RunOptions) (any, error) {
			address, errRows := s.Share(ctx, sink)
			packedLoss, errLoss := codec.Pack(s.Loss)
			options.AffinityKey = address.Data
			return remotePass{p, packedLoss, address, s.cacheBytes}, cmp.Or(errRows, errLoss)
		}}
}

// Register lets this process serve passes over the rows that open finds.
func Register(open func(context.Context, exec.WorkerEnv, Address) (Blocks, error)) {
	passes.Register(func(ctx context.Context, worker exec.WorkerEnv, request remotePass, _ []blockJob) (p pass, err error) {
		p = request.Pass
		if p.loss, err = request.Loss.Unpack(loss.All...); err != nil {
			return p, err
		}
		if p.blocks, err = open(ctx, worker, request.Address); err != nil {
			return p, err
		}
		problem, err := codec.Key(request.Address, request.Loss, p.Basis)
		if err != nil {
			return p, err
		}
		point, err := codec.Key(p.Point, p.Double)
		if err != nil {
			return p, err
		}
		m, err := worker.Open(problem, func() (*workerCaches, error) {
			return &workerCaches{all: make([]lockedCache, p.blocks.Len()), maxBytes: worker.CacheBytes}, nil
		})
		p.acquireCache = func(block int) (*blockCache, func(bool)) { return m.acquireCache(block, request.CacheBytes, point) }
		return p, err
	})
}

// workerCaches are the block caches of a worker. It may not receive every pass, and may run a block twice concurrently.
type workerCaches struct {
	all       []lockedCache
	maxBytes  int
	usedBytes atomic.Int64
}

type lockedCache struct {
	blockCache
	mu      sync.Mutex
	planned bool
	point   codec.Hash // of the curvature
}

func (all *workerCaches) acquireCache(block int, bytes cacheBytes, point codec.Hash) (*blockCache, func(completed bool)) {
	m := &all.all[block]
	m.mu.Lock()
	if !m.planned {
		fits := func(bytes int) bool { return bytes > 0 && all.usedBytes.Add(int64(bytes)) <= int64(all.maxBytes) }
		m.storeCurvature, m.storeValues, m.planned = fits(bytes.Curvature), fits(bytes.Values), true
	}
	if m.point != point {
		m.curvature, m.point = nil, point
	}
	return &m.blockCache, func(completed bool) {
		if !completed {
			m.curvature = nil
		}
		m.mu.Unlock()
	}
}
