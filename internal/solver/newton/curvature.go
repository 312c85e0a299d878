package newton

import (
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/linalg"
	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/internal/compute/simd"
)

// curvature is the Hessian W of the summed loss in the scores. It has a row for each score, as in [loss.Loss].
type curvature struct {
	d     linalg.Matrix
	total []float64 // Σd of each sample
	// isCoupled is set for the scores of a softmax. Otherwise W is diagonal.
	isCoupled bool
}

func (p Problem) newCurvature() curvature {
	return curvature{p.newMatrix(), make([]float64, len(p.Weights)), p.Loss.Width() > 1}
}

// apply sets dst to W·v, for the samples from lo up to hi.
func (w curvature) apply(dst, v linalg.Matrix, lo, hi int) {
	mean := dst[0][lo:hi]
	if clear(mean); w.isCoupled {
		for c, d := range w.d {
			d, in := d[lo:][:len(mean)], v[c][lo:][:len(mean)]
			for i := range mean {
				mean[i] += d[i] * in[i]
			}
		}
		for i, total := range w.total[lo:hi] {
			mean[i] /= total
		}
	}
	for c, d := range slices.Backward(w.d) { // The first row holds the mean until last.
		d, out, in := d[lo:][:len(mean)], dst[c][lo:][:len(mean)], v[c][lo:][:len(mean)]
		for i := range mean {
			out[i] = d[i] * (in[i] - mean[i])
		}
	}
}

// diagonal returns an entry of W's.
func (w curvature) diagonal(c, i int) float64 {
	if !w.isCoupled {
		return w.d[c][i]
	}
	return w.d[c][i] * (1 - w.d[c][i]/w.total[i])
}

// sampleRanges splits the samples into ranges whose scores stay in the L2 cache over several vector operations. The
// ranges do not depend on the number of threads.
type sampleRanges struct {
	pool        *parallel.Pool
	count, size int
}

func (p Problem) splitSamples(pool *parallel.Pool) sampleRanges {
	const scoresPerRange = 8192
	return sampleRanges{pool, len(p.Weights), simd.Padded(max(128, scoresPerRange/p.width()))}
}

func (r sampleRanges) forEach(body func(lo, hi int)) { r.pool.Ranges(r.count, r.size, body) }

// sum adds up the results of the ranges in order.
func (r sampleRanges) sum(body func(lo, hi int) float64) (total float64) {
	for _, part := range r.pool.Parts(r.count, r.size, body) {
		total += part
	}
	return total
}
