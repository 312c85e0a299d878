package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mercer-ml/mercer/data/source"
)

// checkExtension returns an error if the extension of an output path names another format than the one that is written,
// which is CSV or LIBSVM text. An extension that names no data format, such as .txt, is accepted.
func checkExtension(path string, written source.Format) error {
	var named source.Format
	description, suggestion := "CSV", ".csv"
	if written == source.LIBSVM {
		description, suggestion = "LIBSVM text", ".svm"
	}
	extension := strings.ToLower(filepath.Ext(path))
	switch extension {
	case ".gz", ".bz2", ".xz", ".zst", ".zip", ".lz4", ".7z", ".tgz":
		return fmt.Errorf("%s names a compressed file, but the output is plain %s: send standard output through a compressor", path, description)
	case ".csv":
		named = source.CSV
	case ".svm", ".libsvm", ".svmlight":
		named = source.LIBSVM
	case ".parquet", ".parq", ".pq", ".arrow", ".feather", ".orc", ".avro", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".npy", ".npz",
		".arff", ".json", ".jsonl", ".ndjson", ".tsv", ".h5", ".hdf5", ".mat", ".pkl", ".pickle", ".rds", ".sqlite":
	default:
		return nil
	}
	if named != written {
		return fmt.Errorf("%s names a %s file, but the output is %s: use the extension %s", path, extension, description, suggestion)
	}
	return nil
}
