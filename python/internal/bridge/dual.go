package bridge

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/modelspec"
)

// dualLayout arranges a model's vectors and coefficients as scikit-learn's SVMs do.
type dualLayout struct {
	// order lists the vectors by class, and classOf has the class of each. A model whose vectors belong to no class,
	// such as a regression or a fit on centers, has them all in class 0.
	order, classOf []int
	isByClass      bool
}

func newDualLayout(m *model) dualLayout {
	d := m.Definition()
	l := dualLayout{order: make([]int, d.Vectors.Len()), classOf: make([]int, d.Vectors.Len()),
		isByClass: d.Classes.Len() > 0 && !modelspec.HasLogOdds(d.Method) && d.Summary.Centers == 0 && d.Summary.ShrunkFrom == 0}
	for vector := range l.order {
		l.order[vector] = vector
	}
	if !l.isByClass {
		return l
	}
	pair := 0
	for earlier, later := range m.Pairs() {
		for k, vector := range d.Functions[pair].Vectors {
			if l.classOf[vector] = earlier; d.Functions[pair].Coef[k] > 0 {
				l.classOf[vector] = later
			}
		}
		pair++
	}
	slices.SortStableFunc(l.order, func(a, b int) int { return cmp.Compare(l.classOf[a], l.classOf[b]) })
	return l
}

// getSign returns −1 if m has several pairs of classes. scikit-learn's are then positive for the earlier class.
func getSign(m *model) float64 {
	if d := m.Definition(); d.Classes.Len() > 2 && !modelspec.IsMultinomial(&d) {
		return -1
	}
	return 1
}

// getDual returns the arrays "dual_coef", "intercept", "n_support" and, if the training rows are known, "support".
func (j *job) getDual(context.Context) error {
	m := j.getModel()
	d, l, sign := m.Definition(), newDualLayout(m), getSign(m)
	rowCount, counts := len(d.Functions), make([]int, 1)
	if l.isByClass {
		rowCount, counts = d.Classes.Len()-1, make([]int, d.Classes.Len())
	}
	columnOf := make([]int, len(l.order))
	for column, vector := range l.order {
		columnOf[vector] = column
		counts[l.classOf[vector]]++
	}
	var pairs [][2]int
	for earlier, later := range m.Pairs() {
		pairs = append(pairs, [2]int{earlier, later})
	}
	coefficients, intercepts := make([]float64, rowCount*len(l.order)), make([]float64, len(d.Functions))
	for i, f := range d.Functions {
		intercepts[i] = sign * f.Bias
		for k, vector := range f.Vectors {
			row := i
			if l.isByClass { // The row is the other class of the pair, counted without the vector's own.
				if row = pairs[i][0]; l.classOf[vector] == row {
					row = pairs[i][1] - 1
				}
			}
			coefficients[row*len(l.order)+columnOf[vector]] += sign * f.Coef[k]
		}
	}
	if d.Scaling != nil { // The intercept of a linear model goes with its hyperplane, which is in the input's units.
		planes, _ := m.Hyperplanes()
		for i, plane := range planes {
			intercepts[i] = sign * plane.B
		}
	}
	addRows(&j.reply, "dual_coef", [][]float64{coefficients}, rowCount, len(l.order))
	addVector(&j.reply, "intercept", intercepts)
	addVector(&j.reply, "n_support", counts)
	if len(d.Rows) == len(l.order) {
		support := make([]int, len(l.order))
		for column, vector := range l.order {
			support[column] = d.Rows[vector]
		}
		addVector(&j.reply, "support", support)
	}
	return nil
}

// getVectors returns the support vectors in the order of the columns of "dual_coef".
func (j *job) getVectors(context.Context) error {
	m := j.getModel()
	j.addMatrix(data.Subset(m.SupportVectors(), newDualLayout(m).order), 1)
	return nil
}

// getHyperplanes returns the weights of each function of a model with a linear kernel.
func (j *job) getHyperplanes(context.Context) error {
	m := j.getModel()
	planes, err := m.Hyperplanes()
	weights := make(data.Slice[data.Vector], len(planes))
	for i, plane := range planes {
		weights[i] = plane.W
	}
	j.addMatrix(weights, getSign(m))
	return err
}

// getEigenvectors returns the array "values", which has a row for each component of kernel PCA.
func (j *job) getEigenvectors(context.Context) error {
	vectors, err := j.getModel().Eigenvectors()
	if err == nil {
		addRows(&j.reply, "values", vectors, len(vectors), len(vectors[0]))
	}
	return err
}

// addMatrix adds sign·x to the reply: as the array "values", or as the three arrays of a CSR matrix. It omits feature 0,
// which only a file can have.
func (j *job) addMatrix(x samples, sign float64) {
	if !j.Sparse {
		values := make([]float64, x.Len()*j.Width)
		for row := range x.Len() {
			for feature, value := range x.At(row).NonZeros() {
				if feature >= 1 && feature <= j.Width {
					values[row*j.Width+feature-1] = sign * value
				}
			}
		}
		addRows(&j.reply, "values", [][]float64{values}, x.Len(), j.Width)
		return
	}
	var values []float64
	indices, starts := []int{}, []int{0}
	for row := range x.Len() {
		for feature, value := range x.At(row).NonZeros() {
			if feature >= 1 && feature <= j.Width {
				values, indices = append(values, sign*value), append(indices, feature-1)
			}
		}
		starts = append(starts, len(values))
	}
	addVector(&j.reply, "values", values)
	addVector(&j.reply, "indices", indices)
	addVector(&j.reply, "indptr", starts)
}
