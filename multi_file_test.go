package mercer_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

// Targets of one basis are evaluated with one kernel, so a file in which they differ would give wrong predictions.
func TestReadMultiRejectsContradictoryTargets(t *testing.T) {
	x, y := generateTargets(40)
	var file bytes.Buffer
	succeeded(succeeded(mercer.Settings{}.FitMulti(t.Context(), []mercer.Method{mercer.Ridge{}}, kernel.RBF{Gamma: 0.25}, x, y)).WriteTo(&file))
	const preambleSize = 16
	headerEnd := preambleSize + int(binary.LittleEndian.Uint32(file.Bytes()[preambleSize-4:]))
	for cause, edit := range map[string][2]string{
		"another kernel or scaling":     {"gamma=0.25", "gamma=0.75"},
		"different columns or features": {`"fixed":true`, `"other":true`},
	} {
		edited := bytes.Replace(file.Bytes(), []byte(edit[0]), []byte(edit[1]), 1)
		binary.LittleEndian.PutUint32(edited[headerEnd:], crc32.ChecksumIEEE(edited[:headerEnd]))
		if _, err := mercer.ReadMulti(bytes.NewReader(edited)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, expected an error with %q", err, cause)
		}
	}
}

func TestNewMultiModelRejectsKernelPCA(t *testing.T) {
	x, _ := generateTargets(20)
	m := succeeded(mercer.Fit(t.Context(), mercer.KernelPCA{Components: 2}, kernel.RBF{}, x, data.Target{}))
	if _, err := mercer.NewMultiModel([]string{"a"}, []*mercer.Model[data.Vector]{m}); err == nil || !strings.Contains(err.Error(), "has no target") {
		t.Errorf("got %v, expected an error about the missing target", err)
	}
}
