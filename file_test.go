package mercer_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/kernel"
)

func fileBytes[S any](tb testing.TB, m *mercer.Model[S]) []byte {
	tb.Helper()
	var file bytes.Buffer
	if n, err := m.WriteTo(&file); err != nil || n != int64(file.Len()) {
		tb.Fatalf("WriteTo = %d, %v, and wrote %d bytes", n, err, file.Len())
	}
	return file.Bytes()
}

// markSet notes which fields of a struct, and of the structs in it, are not zero.
func markSet(set map[string]bool, prefix string, v reflect.Value) {
	for field, value := range v.Fields() {
		name := prefix + field.Name
		if set[name] = set[name] || !value.IsZero(); value.Kind() == reflect.Struct && field.Name != "Summary" {
			markSet(set, name+".", value)
		}
	}
}

func TestFileKeepsEveryField(t *testing.T) {
	set := map[string]bool{}
	for _, kind := range modelKinds {
		m := kind.fit(t, 1)
		markSet(set, "", reflect.ValueOf(m.Definition()))
		file := fileBytes(t, m)
		back, err := mercer.Read(bytes.NewReader(file))
		if err != nil {
			t.Fatalf("%s: %v", kind.name, err)
		}
		if got, want := back.Definition(), m.Definition(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: read\n%+v\nbut wrote\n%+v", kind.name, got, want)
		}
		if !bytes.Equal(fileBytes(t, back), file) || !bytes.Equal(fileBytes(t, kind.fit(t, 4)), file) {
			t.Errorf("%s: the same model gave other bytes", kind.name)
		}
	}
	for field, isSet := range set {
		if !isSet {
			t.Errorf("no model in modelKinds sets Definition.%s, so nothing shows that files keep it", field)
		}
	}
}

// modelOver returns a regression with the given support vectors.
func modelOver(tb testing.TB, x *data.Matrix, summary mercer.Summary) *mercer.Model[data.Vector] {
	tb.Helper()
	m, err := mercer.NewModel(mercer.Definition[data.Vector]{
		Method: mercer.SVR{}, Kernel: kernel.Linear{}, Vectors: x, Functions: make([]mercer.Function, 1), Summary: summary,
	})
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

var storedValues = []struct {
	name string
	bits float64
	draw func(*rand.Rand) float64
}{
	{"binary", 1, func(r *rand.Rand) float64 { return float64(r.IntN(2)) }},
	{"pixels", 8, func(r *rand.Rand) float64 { return float64(r.IntN(256)) }},
	{"counts", 16, func(r *rand.Rand) float64 { return float64(r.IntN(1 << 16)) }},
	{"stamps", 32, func(r *rand.Rand) float64 { return float64(r.Uint32()) }},
	{"negative zero", 32, func(r *rand.Rand) float64 { return math.Copysign(float64(r.IntN(2)), -1) }},
	{"singles", 32, func(r *rand.Rand) float64 { return float64(r.Float32()) }},
	{"huge", 64, func(r *rand.Rand) float64 { return math.Ldexp(1, r.IntN(1000)) }},
	{"doubles", 64, (*rand.Rand).NormFloat64},
}

func drawnMatrix(tb testing.TB, rows, features int, draw func(*rand.Rand) float64) *data.Matrix {
	tb.Helper()
	r, values := rand.New(rand.NewPCG(1, 2)), make([]float64, rows*features)
	for i := range values {
		values[i] = draw(r)
	}
	x, err := data.RowMajor(rows, features, values)
	if err != nil {
		tb.Fatal(err)
	}
	return x
}

func TestFileIsCompactAndExact(t *testing.T) {
	const rows, features = 3, 9001
	for _, kind := range storedValues {
		x := drawnMatrix(t, rows, features, kind.draw)
		file := fileBytes(t, modelOver(t, x, mercer.Summary{}))
		if extra := float64(len(file)) - rows*features*kind.bits/8; extra < 0 || extra > 1000 {
			t.Errorf("%s: %d bytes, want about %v bits a value", kind.name, len(file), kind.bits)
		}
		back, err := mercer.Read(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		for i := range rows {
			for k, value := range back.Definition().Vectors.At(i).Value {
				if want := x.At(i).Value[k]; math.Float64bits(value) != math.Float64bits(want) {
					t.Fatalf("%s: read %v, but wrote %v", kind.name, value, want)
				}
			}
		}
	}
}

func TestFileKeepsExtremes(t *testing.T) {
	x, err := data.CSR([]int{0, 0, 2}, []int{0, math.MaxInt}, []float64{5e-324, math.MaxFloat64})
	if err != nil {
		t.Fatal(err)
	}
	m := modelOver(t, x, mercer.Summary{Gap: math.Inf(1), Objective: math.Inf(-1)})
	back, err := mercer.Read(bytes.NewReader(fileBytes(t, m)))
	if err != nil || !reflect.DeepEqual(back.Definition(), m.Definition()) {
		t.Errorf("read %+v, %v", back, err)
	}
	if _, err := mercer.Read(bytes.NewReader(fileBytes(t, modelOver(t, &data.Matrix{}, mercer.Summary{})))); err != nil {
		t.Errorf("no support vectors: %v", err)
	}
}

func TestFileRefusesEveryCutAndFlip(t *testing.T) {
	file := fileBytes(t, modelKinds[0].fit(t, 1))
	for at := range file {
		if _, err := mercer.Read(bytes.NewReader(file[:at])); err == nil || at > 0 && !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("cut at %d: %v", at, err)
		}
		flipped := bytes.Clone(file)
		flipped[at] ^= 1 << (at % 8)
		_, err := mercer.Read(bytes.NewReader(flipped))
		if err == nil || at >= 16 && !strings.Contains(err.Error(), "checksum") || at < 8 != errors.Is(err, mercer.ErrNotModel) {
			t.Fatalf("flip at %d: %v", at, err)
		}
	}
}

// assembleFile follows docs/model-file.md.
func assembleFile(version uint32, header string, arrays []byte) []byte {
	file := binary.LittleEndian.AppendUint32([]byte("\x89MERCER\n"), version)
	file = append(binary.LittleEndian.AppendUint32(file, uint32(len(header))), header...)
	file = append(binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file)), arrays...)
	return binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(arrays))
}

func splitFile(file []byte) (header string, arrays []byte) {
	end := 16 + binary.LittleEndian.Uint32(file[12:])
	return string(file[16:end]), file[end+4 : len(file)-4]
}

func TestFileFromALaterVersion(t *testing.T) {
	header, arrays := splitFile(fileBytes(t, modelKinds[0].fit(t, 1)))
	edit := func(old, replacement string) []byte {
		return assembleFile(1, strings.Replace(header, old, replacement, 1), arrays)
	}
	added := strings.Replace(header, `"arrays":[`, `"history":{},"arrays":[{"name":"trials","type":"uint8","count":2},`, 1)
	if _, err := mercer.Read(bytes.NewReader(assembleFile(1, added, append([]byte{7, 7}, arrays...)))); err != nil {
		t.Errorf("additions that change no prediction: %v", err)
	}
	for want, file := range map[string][]byte{
		"version 4":                 assembleFile(4, "anything", nil),
		`"quantum" needs a newer`:   edit(`"svc"`, `"quantum"`),
		"kernel is corrupt or need": edit(`"rbf`, `"wavelet`),
		"truncated":                 edit(`"arrays":[`, `"arrays":[{"name":"x","type":"float64","count":1000000000000},`),
		"can't have":                edit(`"arrays":[`, `"arrays":[{"name":"x","type":"float64","count":-1},`),
		"support vectors":           edit(`"features":2}`, `"features":0}`),
	} {
		if _, err := mercer.Read(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, kind := range modelKinds {
		file, err := os.ReadFile(filepath.Join("testdata", "models", kind.name+".model"))
		if err != nil {
			f.Fatal(err)
		}
		header, arrays := splitFile(file)
		f.Add(header, arrays)
	}
	f.Fuzz(func(t *testing.T, header string, arrays []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := mercer.Read(bytes.NewReader(assembleFile(1, header, arrays)))
		runtime.ReadMemStats(&after)
		const kernelBytes = 256 << 20 // A short expression can list millions of columns.
		if taken := after.TotalAlloc - before.TotalAlloc; taken > kernelBytes+1000*uint64(len(header)+len(arrays)) {
			t.Fatalf("reading took %d bytes", taken)
		}
		if err != nil {
			return
		}
		file := fileBytes(t, m)
		back, err := mercer.Read(bytes.NewReader(file))
		if err != nil || !bytes.Equal(fileBytes(t, back), file) {
			t.Fatalf("the model changes when it is written and read: %v", err)
		}
		x := data.Slice[data.Vector]{data.Point(1, 2)}
		if got, want := fmt.Sprint(back.Scores(t.Context(), x)), fmt.Sprint(m.Scores(t.Context(), x)); got != want {
			t.Fatalf("the scores were %s, and are %s", want, got)
		}
		if y, err := m.Predict(t.Context(), x); err == nil && y.Label(0) == "NaN" {
			t.Fatal("the prediction is NaN")
		}
		_, _ = m.Probabilities(t.Context(), x) // It may refuse, but must not panic.
	})
}

func TestFileRefusesImpossibleCountsBeforeUsingThem(t *testing.T) {
	header, arrays := splitFile(fileBytes(t, modelKinds[0].fit(t, 1)))
	for _, name := range []string{"rows", "functions.bias", "functions.length", "shifted.feature", "scaled.feature"} {
		more := strings.TrimSuffix(header, "]}") + `,{"name":"` + name + `","type":"bit","count":800000}]}`
		_, err := mercer.Read(bytes.NewReader(assembleFile(1, more, append(bytes.Clone(arrays), make([]byte, 100_000)...))))
		if err == nil || !strings.Contains(err.Error(), "can't have 800000") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSave(t *testing.T) {
	m, dir := modelKinds[0].fit(t, 1), t.TempDir()
	path, plain := filepath.Join(dir, "model"), filepath.Join(dir, "plain")
	mode := func(path string) os.FileMode {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		return info.Mode()
	}
	if err := errors.Join(m.Save(path), os.WriteFile(plain, append(fileBytes(t, m), 0), 0o666)); err != nil {
		t.Fatal(err)
	}
	if mode(path) != mode(plain) {
		t.Errorf("a new model has mode %v, but another new file %v", mode(path), mode(plain))
	}
	if _, err := mercer.Load(plain); err == nil || !strings.HasPrefix(err.Error(), plain+": the model file is corrupt") {
		t.Errorf("a byte too many: %v", err)
	}
	if runtime.GOOS != "windows" {
		link := filepath.Join(dir, "link")
		if err := errors.Join(os.Chmod(path, 0o600), os.Symlink(path, link), m.Save(link)); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Readlink(link); err != nil || mode(path) != 0o600 {
			t.Errorf("saving over a link to a private file left %v, and mode %v", err, mode(path))
		}
	}
	if _, err := mercer.Load(path); err != nil {
		t.Error(err)
	}
}

type fileSample struct {
	Shown  float64
	hidden float64
}

func TestFileWithOwnKernel(t *testing.T) {
	bump := func(width float64) kernel.Kernel[fileSample] {
		return kernel.Func[fileSample](func(a, b fileSample) float64 {
			return math.Exp(-math.Abs(a.Shown+a.hidden-b.Shown-b.hidden) / width)
		})
	}
	x, y, path := data.Slice[fileSample]{{Shown: 1}, {Shown: 2}, {Shown: 4}}, data.Numbers(1, -1, 1), filepath.Join(t.TempDir(), "model")
	m, err := mercer.Fit(t.Context(), mercer.SVC{}, bump(1), x, y)
	if err != nil || m.Save(path) != nil {
		t.Fatal(err)
	}
	if _, err := mercer.LoadWith(path, bump(2)); err == nil || !strings.Contains(err.Error(), "values differ") {
		t.Errorf("another kernel: %v", err)
	}
	if _, err := mercer.Load(path); err == nil || !strings.Contains(err.Error(), "LoadWith") {
		t.Errorf("no kernel: %v", err)
	}
	x[1].hidden = 1
	if m, err = mercer.Fit(t.Context(), mercer.SVC{}, bump(1), x, y); err != nil {
		t.Fatal(err)
	}
	if err := m.Save(path); err == nil || !strings.Contains(err.Error(), "can't be saved as JSON") {
		t.Errorf("a field that JSON drops: %v", err)
	}
	back, err := mercer.LoadWith(path, bump(1)) // The failed Save left the first model.
	if want := (data.Slice[fileSample]{{Shown: 1}, {Shown: 2}, {Shown: 4}}); err != nil || !reflect.DeepEqual(back.Definition().Vectors, want) {
		t.Errorf("loaded %+v, %v", back, err)
	}
}

func TestFileKeepsWidthsBesideOwnKernel(t *testing.T) {
	k := kernel.Sum[data.Vector]{kernel.RBF{}, kernel.Func[data.Vector](kernel.Linear{}.Eval)}
	x, y := modelKinds[0].rows(t, 1)
	m, err := mercer.Fit(t.Context(), mercer.SVC{}, k, x, y)
	if err != nil {
		t.Fatal(err)
	}
	back, err := mercer.ReadWith(bytes.NewReader(fileBytes(t, m)), k)
	if err != nil || !reflect.DeepEqual(kernel.Gammas(back.Definition().Kernel), kernel.Gammas(m.Definition().Kernel)) {
		t.Errorf("read %+v, %v", back, err)
	}
}

func ExampleLoadWith() {
	words := data.Slice[string]{"banana", "bandana", "cherry", "berry"}
	k := kernel.Spectrum{Length: 2}
	model, err := mercer.Fit(context.Background(), mercer.SVC{}, k, words, data.Labels("an", "an", "rry", "rry"))
	if err != nil {
		log.Fatal(err)
	}
	dir, _ := os.MkdirTemp("", "mercer")
	path := filepath.Join(dir, "words.model")
	if err := model.Save(path); err != nil {
		log.Fatal(err)
	}
	if model, err = mercer.LoadWith(path, k); err != nil {
		log.Fatal(err)
	}
	os.RemoveAll(dir)
	predicted, _ := model.Predict(context.Background(), data.Slice[string]{"merry"})
	fmt.Println(predicted.Label(0))
	// Output: rry
}

func BenchmarkFile(b *testing.B) {
	const rows, features = 10_000, 784
	for _, kind := range storedValues {
		m, path := modelOver(b, drawnMatrix(b, rows, features, kind.draw), mercer.Summary{}), filepath.Join(b.TempDir(), "model")
		if err := m.Save(path); err != nil {
			b.Fatal(err)
		}
		b.Run("write/"+kind.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := m.WriteTo(io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("load/"+kind.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := mercer.Load(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
