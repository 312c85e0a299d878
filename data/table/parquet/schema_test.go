package parquet

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/parquet-go/parquet-go"

	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/internal/fileio/number"
	"github.com/mercer-ml/mercer/internal/fileio/tabletest"
)

func newChecker(t *testing.T) tabletest.Checker {
	return func(content string) (*table.Table, error) {
		return Read(t.Context(), strings.NewReader(content), int64(len(content)), "f", table.Options{})
	}
}

func loadFixture(tb testing.TB, name string) string {
	tb.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

func encodeRows[T any](t *testing.T, rows []T, options ...parquet.WriterOption) string {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestArrowTypes(t *testing.T) {
	newChecker(t).CheckTables(t, map[string]string{
		loadFixture(t, "polars.parquet"): "wait|clock\n90|17:24:00",
		loadFixture(t, "arrow.parquet"): "s|ms|nested.n|nested.ns|clock|precise|zoned|half|code|id|key|flag|void\n" +
			"90|90|1|90|17:24:00|17:24:00|2023-11-14 22:13:20|" + number.Format(0x1p-24) + "|007|9223372036854775809|1000000000000000001|true|\n" +
			"|-1.5|||00:00:01|00:00:01.5|1969-12-31 23:59:59.5|" + number.Format(-1023*0x1p-24) + "|1.10|9007199254740993|-1||",
	})
}

func TestPandasMetadata(t *testing.T) {
	result := newChecker(t).ReadOrLocate(t, loadFixture(t, "pandas.parquet"))
	if uses, err := tabletest.LearnUses(t, result); uses != "category category number identifier identifier" {
		t.Error(uses, err)
	}
	if dataset, err := result.Assign(table.Roles{Target: "country"}); err != nil || dataset.Skipped != 4 || dataset.Y.Label(0) != "NA" {
		t.Errorf("the string NA must be a label, and only null missing: %v", err)
	}
	// fastparquet stores a duration as a time of day.
	const metadata = `{"columns": [{"name": NaN, "field_name": "wait", "pandas_type": "timedelta64"}]}`
	rows := []struct {
		Wait int64 `parquet:"wait,time(microsecond)"`
	}{{90e9}}
	newChecker(t).CheckTables(t, map[string]string{encodeRows(t, rows, parquet.KeyValueMetadata("pandas", metadata)): "wait\n90000"})
	newChecker(t).CheckErrors(t, map[string]string{
		encodeRows(t, rows, parquet.KeyValueMetadata("pandas", "{")):                  "pandas metadata is corrupt",
		encodeRows(t, rows, parquet.KeyValueMetadata("ARROW:schema", "AAAAAP//////")): "corrupt",
	})
}

type sparkVector struct {
	Type    int8      `parquet:"type"`
	Size    *int32    `parquet:"size"`
	Indices []int32   `parquet:"indices,list"`
	Values  []float64 `parquet:"values,list"`
}

func TestSparkVectors(t *testing.T) {
	type row struct {
		V *sparkVector `parquet:"v"`
	}
	newSparse := func(indices []int32, values ...float64) row {
		return row{&sparkVector{0, new(int32(3)), indices, values}}
	}
	rows := []row{{}, newSparse([]int32{2}, 7), {&sparkVector{Type: 1, Values: []float64{1, 2, 3}}}, newSparse(nil), newSparse([]int32{0, 1}, 4, 5)}
	newChecker(t).CheckTables(t, map[string]string{encodeRows(t, rows): "v.values[1]|v.values[2]|v.values[3]\n||\n0|0|7\n1|2|3\n0|0|0\n4|5|0"})
	newChecker(t).CheckErrors(t, map[string]string{
		encodeRows(t, []row{newSparse([]int32{3}, 1)}):                  "less than its size",
		encodeRows(t, []row{newSparse([]int32{1, 0}, 1, 2)}):            "ascending",
		encodeRows(t, []row{{&sparkVector{Size: new(int32(1 << 30))}}}): "limit of 1048576 columns",
	})
}

func TestRaggedListMattersOnlyIfUsed(t *testing.T) {
	type row struct {
		X    int32
		Tags []int32 `parquet:"tags,list"`
	}
	newChecker(t).CheckTables(t, map[string]string{encodeRows(t, []row{{1, nil}, {2, []int32{3, 4}}}): "X|tags[1]|tags[2]\n1||\n2|3|4"})
	// In the second case, the footer's count of values agrees with the first length.
	for _, lengths := range [][]int{{1, 2, 2}, {2, 1, 3}} {
		var rows []row
		for i, length := range lengths {
			rows = append(rows, row{int32(i), make([]int32, length)})
		}
		result := newChecker(t).ReadOrLocate(t, encodeRows(t, rows))
		if _, err := tabletest.LearnUses(t, result); err == nil || !strings.Contains(err.Error(), "f:2:") {
			t.Errorf("lengths %v: got %v, expected an error in row 2", lengths, err)
		}
		if uses, err := tabletest.LearnUses(t, result, "tags"); !strings.HasPrefix(uses, "number dropped") {
			t.Error(lengths, uses, err)
		}
	}
}

func TestDirectoryIsOneTable(t *testing.T) {
	type first struct{ A, B int32 }
	type reordered struct{ B, A float64 }
	files := map[string]string{
		"_SUCCESS": "", "_temporary/0/part": "x", "year=2024/city=A%2FB/.part-0.crc": "x",
		"year=2024/city=A%2FB/part-0":                  encodeRows(t, []first{{1, 2}}),
		"year=2024/city=A%2FB/part-1":                  encodeRows(t, []first{}),
		"year=2025/city=__HIVE_DEFAULT_PARTITION__/p0": encodeRows(t, []reordered{{4, 3.5}}),
	}
	// The content is the name of one more file.
	read := tabletest.Checker(func(extra string) (*table.Table, error) {
		contents := fstest.MapFS{extra: {Data: []byte(encodeRows(t, []struct{ A int32 }{{1}}))}}
		for name, content := range files {
			contents[name] = &fstest.MapFile{Data: []byte(content)}
		}
		directory := t.TempDir()
		if err := os.CopyFS(directory, contents); err != nil {
			t.Fatal(err)
		}
		return ReadDirectory(t.Context(), directory, table.Options{})
	})
	read.CheckTables(t, map[string]string{"_metadata": "A|B|year|city\n1|2|2024|A/B\n3.5|4|2025|"})
	read.CheckErrors(t, map[string]string{"z": `z: the column "B" of the first file is absent`, "a": "is not in the first file", "_delta_log/0": "transaction log"})
	files["year=2026/part"] = ""
	read.CheckErrors(t, map[string]string{"_metadata": "part: reading it as one of a directory"})
}

// FuzzArrowSchema changes a byte of the Arrow metadata, which is decoded without a verifier.
func FuzzArrowSchema(f *testing.F) {
	whole := loadFixture(f, "arrow.parquet")
	start := strings.Index(whole, "ARROW:schema")
	for index := range uint(64) {
		f.Add(20+index*13, byte('/'))
	}
	f.Fuzz(func(t *testing.T, index uint, replacement byte) {
		content := []byte(whole)
		content[start+int(index%uint(len(whole)-start))] = replacement
		if result := newChecker(t).ReadOrLocate(t, string(content)); result != nil && result.Len() != 2 {
			t.Errorf("got %d rows, expected 2", result.Len())
		}
	})
}

func TestPreparationWithoutSecondsReadsTicks(t *testing.T) {
	result := newChecker(t).ReadOrLocate(t, loadFixture(t, "arrow.parquet"))
	p := &table.Preparation{Header: true, Columns: []table.Column{
		{Name: "s", Use: table.Number, Fill: 7}, {Name: "ms", Use: table.Target}, {Name: "nested.ns", Use: table.Number, Fill: 8},
		{Name: "clock", Use: table.Number}, {Name: "precise", Use: table.Number},
	}}
	dataset, err := p.Assign(result)
	if err != nil || !slices.Equal(dataset.Y.Values, []float64{90_000, -1500}) {
		t.Fatal(dataset, err)
	}
	x, err := p.Apply(t.Context(), dataset.Table, 1)
	if err != nil || !slices.Equal(x.At(0).Value, []float64{90, 90e9, 62640e3, 62640e9}) || !slices.Equal(x.At(1).Value, []float64{7, 8, 1000, 1.5e9}) {
		t.Error(x, err)
	}
}
