//go:build linux && !race

package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/mercer-ml/mercer/data/table"
)

// repeatingReader repeats a text for ever.
type repeatingReader struct {
	text string
	at   int
}

func (e *repeatingReader) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func newRepeatingReader(start, text string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &repeatingReader{text: strings.Repeat(text, 1+1<<16/len(text))})
}

func formatSequence(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i+1)
	}
	return text.String()
}

// bomb expands to rows without end.
func newExpandingStream() io.Reader {
	comment := "1 1:1 #" + strings.Repeat("x", 1000) + "\n"
	frame := must(zstd.NewWriter(nil)).EncodeAll([]byte(strings.Repeat(comment, 4000)), nil)
	return newRepeatingReader("", string(frame))
}

func newNumPyFile(fortran, shape string) io.Reader {
	header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': %s, 'shape': %s, }\n", fortran, shape)
	return bytes.NewReader(append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header+"12345678"...))
}

// newParquetDeclaring returns a file of one value whose footer gives other sizes.
func newParquetDeclaring(rows, values, size int64) io.Reader {
	var out bytes.Buffer
	must(0, parquet.Write(&out, []struct{ X int32 }{{1}}))
	file := out.Bytes()
	start := len(file) - 8 - int(binary.LittleEndian.Uint32(file[len(file)-8:]))
	var footer format.FileMetaData
	must(0, thrift.Unmarshal(new(thrift.CompactProtocol), file[start:len(file)-8], &footer))
	column := &footer.RowGroups[0].Columns[0].MetaData
	footer.NumRows, footer.RowGroups[0].NumRows, column.NumValues, column.TotalUncompressedSize = rows, rows, values, size
	text := must(thrift.Marshal(new(thrift.CompactProtocol), &footer))
	return bytes.NewReader(append(binary.LittleEndian.AppendUint32(append(file[:start:start], text...), uint32(len(text))), "PAR1"...))
}

func newModelWithHeader(header string) io.Reader {
	file := append(binary.LittleEndian.AppendUint32([]byte("\x89MERCER\n\x01\x00\x00\x00"), uint32(len(header))), header...)
	return bytes.NewReader(binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file)))
}

func TestInputPastALimitIsRefused(t *testing.T) {
	const (
		train, trainTable = "mercer train - -o out", "mercer train - --target 1 -o out"
		inspect, predict  = "mercer inspect -", "svm-predict rows - out"
		header            = "svm_type c_svc\nkernel_type linear\n"
	)
	f, text := newWorkDirectory(t), strings.NewReader
	for _, c := range []struct {
		line  string
		stdin io.Reader
		cause string
	}{
		{"svm-train - out", newRepeatingReader("1 1:1\n1", " 1:1"), "-:2: the row is longer than the limit of 128 MiB"},
		{trainTable, newRepeatingReader(formatSequence(20, "%d,1\n")+"1,\"", strings.Repeat("x", 99)+"\n"), ":21: the row is longer than the limit"},
		{"svm-scale -r - rows", newRepeatingReader("x\n0 1\n", "1"), "-:3: the row is longer than the limit"},
		{"svm-scale -", newExpandingStream(), "expands more than 500 times"},
		{trainTable, text(strings.Repeat(",", 50<<20)), "limit of 1048576 columns"},
		{trainTable, text(formatSequence(20, "%d,1\n") + strings.Repeat("\"\n\",", 2*table.MaxColumns)), "limit of 1048576 columns"},
		{train, text("1 1234567890123456789:1\n"), "at most 18 digits"},
		{"svm-train - out", text("1 2147483648:1\n2 1:1\n"), "beyond the 2147483647"},
		{train + " --method svc", text(formatSequence(50_000, "%[1]d 1:%[1]d\n")), "limit is 1000 classes"},
		{"svm-train - out", text(formatSequence(50_000, "%[1]d 1:%[1]d\n")), "limit is 1000 classes"},
		{train + " --kernel " + strings.Repeat("(", 100_000), nil, "more than 64 deep"},
		{train + " --kernel rbf" + strings.Repeat("+rbf", 20_000), nil, "more than 10000 parts"},
		{train + " --kernel rbf[1-99999999999]", nil, "4194304"},
		{train + " --kernel linear^1001", nil, "1000"},
		{trainTable, newNumPyFile("False", "(1, 2000000000)"), "1048576 columns"},
		{trainTable, newNumPyFile("False", "(100000000000, 1000)"), "cut short"},
		{trainTable, newNumPyFile("True", "(100000000000, 1000)"), "cut short"},
		{trainTable, text("\x93NUMPY\x02\x00\xff\xff\xff\xff{"), "limit of 1 MiB"},
		{trainTable, newParquetDeclaring(1e12, 1e12, 100), "expands more than 500 times"},
		{trainTable, newParquetDeclaring(1, 1, 1e12), "expands more than 500 times"},
		{trainTable, newParquetDeclaring(1, 1e7, 100), "limit of 1048576 columns"},
		{inspect, text("\x89MERCER\n\x01\x00\x00\x00\xff\xff\xff\xff{"), "truncated"},
		{inspect, newModelWithHeader(`{"arrays":[{"name":"rows","type":"bit","count":1000000000000}]}`), "truncated"},
		{inspect, newModelWithHeader(`{"parameters":` + strings.Repeat("[", 10<<20)), "corrupt"},
		{predict, text(header + "nr_class 2000000000\ntotal_sv 0\nSV\n"), "from 1 to 1000"},
		{predict, text(header + "nr_class 2\ntotal_sv 500000000\nrho 0\nlabel 1 2\nnr_sv 1 499999999\nSV\n1 1:1\n"), "truncated"},
		{predict, text(header + "rho" + strings.Repeat(" 0", 40<<20)), "more values than a model of 1000 classes"},
	} {
		cmd := f.newCommand(noFailure, c.line)
		cmd.Stdin = c.stdin
		f.expectRefusal(cmd, c.cause)
	}
}

func TestInputNearALimitIsAccepted(t *testing.T) {
	f := newWorkDirectory(t)
	f.writeFile("far", "1 0:1 999999999999999999:1\n-1 4000000000:1\n")
	f.writeFile("far32", "1 2147483647:1\n-1 1:1\n")
	f.writeFile("wide", "1"+strings.Repeat(",1", 100_000)+"\n2"+strings.Repeat(",0", 100_000)+"\n")
	f.writeFile("names", strings.Repeat(formatSequence(15_000, "town%d,1\n"), 2))
	for _, c := range []struct{ line, expected string }{
		{"mercer train far -o out --kernel linear", "2 of 2 rows"},
		{"mercer predict out far", "prediction\n1\n-1\n"},
		{"svm-scale -l 0 far", "1 999999999999999999:1 \n-1 4000000000:1 \n"},
		{"svm-train -m 1000000 -g 1 far32 out", "Total nSV = 2"},
		{"svm-predict far32 out predictions", "100%"},
		{"mercer train wide --target 1 --header=false -o out", "2 of 2 rows"},
		{"mercer train names --target 2 --header=false --method ridge --centers 5 -o out", "column 1 (10000)"},
		{"mercer train rows -o out --kernel " + strings.Repeat("normalize(", 60) + "rbf" + strings.Repeat(")", 60), "converged"},
	} {
		var stdout strings.Builder
		cmd := f.newCommand(noFailure, c.line)
		cmd.Stdout = &stdout
		if status, stderr := waitForExit(cmd); status != 0 || !strings.Contains(stdout.String(), c.expected) {
			t.Errorf("%.80s: status %d, %.400q and %.400q", c.line, status, stdout.String(), stderr)
		}
	}
}

func TestAMemoryLimitHoldsOnManyCores(t *testing.T) {
	f := newWorkDirectory(t)
	var table strings.Builder
	for i := range 1_500_000 {
		fmt.Fprintf(&table, "%d,%d.5,%d\n", i%2, i%2+i%5, i%1009)
	}
	f.writeFile("table", table.String())
	waitForExit(f.newCommand(noFailure, "mercer generate moons --noise 0.3 --rows 1000000 -o text"))
	for _, line := range []string{"train text -o out --centers 8", "train table --target 1 -o out --centers 8", "predict out table"} {
		cmd := f.newCommand(noFailure, "mercer "+line+" --memory 80MB")
		cmd.Env = append(cmd.Env, "GOMAXPROCS=32", longJobVariable+"=1")
		if status, stderr := waitForExit(cmd); status != 0 {
			t.Errorf("%s: status %d: %s", line, status, stderr)
		}
	}
}
