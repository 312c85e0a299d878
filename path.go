package mercer

import (
	"context"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/exec"
	"github.com/mercer-ml/mercer/internal/train"
	"github.com/mercer-ml/mercer/internal/train/dataset"
	"github.com/mercer-ml/mercer/kernel"
)

// Path fits one method, repeatedly with different parameters, to the same samples and kernel. The samples are
// prepared once, and a support vector machine starts from its previous solution, which saves most when C rises. It is
// not safe for concurrent use.
type Path[S any] struct {
	ctx  context.Context // the one given to NewPath
	path *train.Path[S]
}

// NewPath checks and prepares what [Settings.Fit] would, and fits nothing yet. The context governs all the path's fits.
func (s Settings) NewPath[S any](ctx context.Context, method Method, k kernel.Kernel[S], x data.Samples[S], y data.Target) (*Path[S], error) {
	path, err := train.NewPath(ctx, exec.EnvFrom(ctx), dataset.Settings(s), method, k, x, y)
	if err != nil {
		return nil, err
	}
	return &Path[S]{ctx, path}, nil
}

// Method returns the method that the path was made for, or the default that replaced nil.
func (p *Path[S]) Method() Method { return p.path.Method }

// Kernel returns the path's kernel, with what it left to the data filled in.
func (p *Path[S]) Kernel() kernel.Kernel[S] { return p.path.Dataset.Kernel }

// Fit returns the model that [Settings.Fit] would, to within the tolerance. The method must be of the type that the
// path was made for, with the same NoBias. A regression gets no prediction intervals.
func (p *Path[S]) Fit(method Method) (*Model[S], error) {
	return wrapDefinition(p.path.Fit(p.ctx, method))
}
