package libsvm

import (
	"bufio"
	"fmt"
	"io"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// Write writes the model file. Every number has the digits that it takes to read back exactly.
func (f *File) Write(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10) // It keeps its first error for Flush.
	list := func(key string, values ...float64) {
		if values != nil {
			_, _ = out.Write(append(appendNumbers([]byte(key), values), '\n'))
		}
	}
	fmt.Fprintf(out, "svm_type %s\nkernel_type %s\n", typeNames[f.kind], kernelNames[f.kernel.Type])
	if f.kernel.hasDegree() {
		list("degree", float64(f.kernel.Degree))
	}
	if f.kernel.hasGamma() {
		list("gamma", f.kernel.Gamma)
	}
	if f.kernel.hasCoef0() {
		list("coef0", f.kernel.Coef0)
	}
	fmt.Fprintf(out, "nr_class %d\ntotal_sv %d\n", f.classes(), f.vectors.Len())
	var counts []float64
	for _, count := range f.counts {
		counts = append(counts, float64(count))
	}
	list("rho", f.rho...)
	list("label", f.labels...)
	list("probA", f.probA...)
	list("probB", f.probB...)
	list("prob_density_marks", f.marks...)
	list("nr_sv", counts...)
	fmt.Fprintln(out, "SV")

	var line []byte
	for i, width := 0, f.classes()-1; i < f.vectors.Len(); i++ {
		line = data.AppendVector(appendNumbers(line[:0], f.coef[i*width:(i+1)*width]), f.vectors.At(i))
		line = append(line, " \n"...) // Some readers count on LIBSVM's space after the last pair.
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// appendNumbers puts a space before each value, unless it starts the text.
func appendNumbers(text []byte, values []float64) []byte {
	for _, value := range values {
		if len(text) > 0 {
			text = append(text, ' ')
		}
		text = number.Append(text, value)
	}
	return text
}
