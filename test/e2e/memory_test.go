//go:build linux && !race

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
	"github.com/mercer-ml/mercer/libsvm"
)

// peakFile is where recordPeakMemory writes a byte count.
const peakFile = "peak"

// recordPeakMemory runs executable, writes its peak resident memory to peakFile, and returns its exit status. It is
// called in a small intermediate process, because a child's rusage includes the resident memory of its parent.
func recordPeakMemory(executable string, args []string) (status int) {
	cmd := exec.CommandContext(context.Background(), executable, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	must(0, cmd.Start())
	_ = cmd.Wait()
	must(0, os.WriteFile(peakFile, fmt.Append(nil, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10), 0o666))
	return cmd.ProcessState.ExitCode()
}

// newLargeModel returns a model whose support vectors take 48 MB in memory.
func newLargeModel(drawValue func() float64) *mercer.Model[data.Vector] {
	const vectorCount, featureCount = 4000, 1500
	values, function := make([]float64, vectorCount*featureCount), mercer.Function{}
	for i := range values {
		values[i] = drawValue()
	}
	for i := range vectorCount {
		function.Vectors, function.Coef = append(function.Vectors, i), append(function.Coef, float64(i%2)-0.5)
	}
	return must(mercer.NewModel(mercer.Definition[data.Vector]{
		Method: mercer.SVC{}, Kernel: kernel.RBF{Gamma: 0.001}, Classes: data.Numbers(-1, 1),
		Vectors: must(data.RowMajor(vectorCount, featureCount, values)), Functions: []mercer.Function{function},
	}))
}

func TestALargeModelIsRefusedOrUsedWithinTheMemoryLimit(t *testing.T) {
	f, random := newWorkDirectory(t), rand.New(rand.NewPCG(1, 1))
	// The test binary has up to 5 MB more resident than mercer, which would leave no margin for the collector's timing.
	executable := f.joinPath("mercer")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s", "-o", executable, "../../cmd/mercer").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v: %s", err, output)
	}
	must(0, newLargeModel(random.Float64).Save(f.joinPath("float64")))
	narrow := newLargeModel(func() float64 { return float64(1 + random.IntN(9)) })
	must(0, narrow.Save(f.joinPath("uint8")))
	f.writeFile("zstd", string(must(zstd.NewWriter(nil)).EncodeAll([]byte(f.readFile("uint8")), nil)))
	var text strings.Builder
	exported, _, err := libsvm.Export(narrow)
	must(0, must(exported, err).Write(&text))
	f.writeFile("libsvm", text.String())

	const refused, accepted = 1, 0
	for _, c := range []struct {
		line, stdin               string
		megabytes, expectedStatus int
	}{
		{"inspect float64", "", 50, refused},
		{"inspect uint8", "", 50, refused},
		{"inspect zstd", "", 50, refused},
		{"inspect libsvm", "", 50, refused},
		{"inspect -", "float64", 50, refused},
		{"inspect -", "libsvm", 50, refused},
		{"inspect float64", "", 90, accepted},
		{"inspect -", "float64", 90, accepted},
		{"inspect libsvm", "", 90, accepted},
		{"predict float64 rows", "", 90, refused},
		{"evaluate float64 rows", "", 90, refused},
		{"report float64 rows -o out", "", 90, refused},
		{"inspect float64 --margins rows", "", 90, refused},
		{"export float64 --format onnx -o out", "", 90, refused},
		{"shrink float64 --vectors 20 -o out", "", 90, refused},
		{"shrink float64 --vectors 20 -o out", "", 160, refused},
		{"predict float64 rows", "", 170, accepted},
	} {
		cmd := f.newCommand(noFailure, fmt.Sprintf("mercer %s --memory %dMB", c.line, c.megabytes))
		if cmd.Env = append(cmd.Env, peakVariable+"="+executable); c.stdin != "" {
			cmd.Stdin = bytes.NewReader([]byte(f.readFile(c.stdin)))
		}
		status, stderr := waitForExit(cmd)
		var peakBytes int
		must(fmt.Sscan(f.readFile(peakFile), &peakBytes))
		if status != c.expectedStatus || status == refused && !strings.Contains(stderr, "--memory") || peakBytes > c.megabytes*1e6 {
			t.Errorf("%s <%q with %d MB: status %d, peak of %d MB, %s", c.line, c.stdin, c.megabytes, status, peakBytes/1e6, stderr)
		}
	}
}
