package bench

import (
	"context"
	_ "embed"
	byteorder "encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-ml/mercer/internal/peer"
)

//go:embed embed.py
var embedScript string

// The glosses are definitions of WordNet's nouns in ten categories. embed.py gives each a float32 row: its category,
// then the output of the model's last layer and of three earlier ones.
const (
	glosses             = "glosses"
	wordNetNouns        = "/usr/share/wordnet/data.noun"
	glossTrainingRows   = 15_000
	glossTestRows       = 3000
	glossLayerFeatures  = 384
	glossStoredFeatures = 4 * glossLayerFeatures
)

// wideSuite has real-valued rows of hundreds of features. The references are from the LIBSVM in scikit-learn's SVC, given
// each pair's kernel matrix in float64.
func wideSuite() suite {
	const lastConcreteCategory = 4
	embeddings := func(name string, layers int, relabel labelMap) problem {
		return problem{name: name, data: dataset{source: glosses, features: layers * glossLayerFeatures, relabel: relabel}, form: svc, c: 4, gamma: 1}
	}
	return problemSuite("real", "Wide real-valued data",
		problem{name: "fashion06-real", data: dataset{source: fashionReal, relabel: classes(0, 6)}, form: svc, c: 10, gamma: 0.02}.
			withReference(-10660.575, 0.8755),
		problem{name: fashionReal, form: svc, c: 10, gamma: 0.02}.withReference(-58305.061, 0.9107),
		embeddings("glosses2-384", 1, split(lastConcreteCategory)).withReference(-2746.354, 0.9600),
		embeddings("glosses10-384", 1, labelMap{}).withReference(-14093.512, 0.8713),
		embeddings("glosses2-1536", 4, split(lastConcreteCategory)).withReference(-3898.247, 0.9693),
		embeddings("glosses10-1536", 4, labelMap{}).withReference(-19471.270, 0.8770),
	)
}

// listGlossFiles embeds the glosses, unless the cache has them. Their rows get the given number of features, and unit length.
func (l *runner) listGlossFiles(ctx context.Context, featureCount int) ([]sourceFile, error) {
	path := filepath.Join(l.Cache, glosses+".f32")
	err := createCached(path, func(file *os.File) error {
		if err := peer.InstallDebian(ctx, l.log, "wordnet-base"); err != nil {
			return err
		}
		if err := peer.Install(ctx, l.log, peer.Embedder); err != nil {
			return err
		}
		cmd, err := peer.Embedder.Command(ctx, "-c", embedScript, wordNetNouns, fmt.Sprint(glossTrainingRows+glossTestRows), file.Name())
		if err != nil {
			return err
		}
		cmd.Stderr = l.log
		return cmd.Run()
	})
	return []sourceFile{
		{path, func(path string, emit emitter) error {
			return readGlosses(path, 0, glossTrainingRows, featureCount, emit)
		}},
		{path, func(path string, emit emitter) error {
			return readGlosses(path, glossTrainingRows, glossTestRows, featureCount, emit)
		}},
	}, err
}

func readGlosses(path string, firstRow, rowCount, featureCount int, emit emitter) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	const rowBytes = 4 * (1 + glossStoredFeatures)
	if expected := rowBytes * (glossTrainingRows + glossTestRows); len(content) != expected {
		return fmt.Errorf("the file has %d bytes, expected %d", len(content), expected)
	}
	values := make([]float64, 1+featureCount)
	for row := range slices.Chunk(content[firstRow*rowBytes:][:rowCount*rowBytes], rowBytes) {
		for k := range values {
			values[k] = float64(math.Float32frombits(byteorder.LittleEndian.Uint32(row[4*k:])))
		}
		floats.Scale(1/floats.Norm(values[1:], 2), values[1:])
		if err := emit(decimal(values[0]), formatFeatures(values[1:])); err != nil {
			return err
		}
	}
	return nil
}

// formatFeatures writes the non-zero values in LIBSVM's format, with the digits of float32.
func formatFeatures(values []float64) string {
	var text []byte
	for k, value := range values {
		if value != 0 {
			text = append(strconv.AppendInt(text, int64(k+1), 10), ':')
			text = append(strconv.AppendFloat(text, value, 'g', -1, 32), ' ')
		}
	}
	return strings.TrimSpace(string(text))
}
