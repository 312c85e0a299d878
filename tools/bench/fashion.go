package bench

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mercer-ml/mercer/internal/peer"
)

// Fashion-MNIST is by Xiao, Rasul and Vollgraf. It comes from Debian, as gzipped IDX files: a header, then a byte for
// each label or pixel.
const (
	fashion          = "fashion"
	fashionReal      = "fashion-real" // with √(pixel/255) for each pixel
	fashionDirectory = "/usr/share/datasets/fashion-mnist"
	fashionPixels    = 28 * 28
	labelHeader      = 8
	imageHeader      = 16
	imageSuffix      = "-images-idx3-ubyte.gz"
	labelSuffix      = "-labels-idx1-ubyte.gz"
)

// listFashionFiles returns files whose features are a function of the raw pixels, which range from 0 to 255.
func (l *runner) listFashionFiles(ctx context.Context, feature func(pixel float64) float64) ([]sourceFile, error) {
	if _, err := os.Stat(fashionDirectory); err != nil {
		if err := peer.InstallDebian(ctx, l.log, "dataset-fashion-mnist"); err != nil {
			return nil, err
		}
	}
	read := func(path string, emit emitter) error { return readImages(path, feature, emit) }
	return []sourceFile{
		{filepath.Join(fashionDirectory, "train"+imageSuffix), read},
		{filepath.Join(fashionDirectory, "t10k"+imageSuffix), read},
	}, nil
}

// readImages emits the features of each image, with the labels from the file beside them.
func readImages(path string, feature func(pixel float64) float64, emit emitter) error {
	var labels []byte
	err := readGzip(strings.TrimSuffix(path, imageSuffix)+labelSuffix, func(r io.Reader) (err error) {
		if _, err = io.CopyN(io.Discard, r, labelHeader); err == nil {
			labels, err = io.ReadAll(r)
		}
		return err
	})
	if err != nil {
		return err
	}
	return readGzip(path, func(r io.Reader) error {
		if _, err := io.CopyN(io.Discard, r, imageHeader); err != nil {
			return err
		}
		pixels, values := make([]byte, fashionPixels), make([]float64, fashionPixels)
		for _, label := range labels {
			if _, err := io.ReadFull(r, pixels); err != nil {
				return err
			}
			for k, pixel := range pixels {
				values[k] = feature(float64(pixel))
			}
			if err := emit(strconv.Itoa(int(label)), formatFeatures(values)); err != nil {
				return err
			}
		}
		return nil
	})
}
