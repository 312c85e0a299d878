package codec

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"
)

const module = "github.com/mercer-ml/mercer"

// Version names the code of this process. Bytes are exchanged only between processes that agree on it. It is Mercer's
// version or, if that doesn't pin the code down, a hash of the program.
var Version = sync.OnceValues(func() (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Replace == nil && strings.HasPrefix(m.Version, "v") && !strings.HasSuffix(m.Version, "+dirty") {
				return m.Version, nil
			}
		}
	}
	sum, err := hashProgram()
	if err != nil {
		return "", fmt.Errorf("this build has no version, and its program can't be read: %w", err)
	}
	return fmt.Sprintf("devel-%.6x", sum), nil
})

func hashProgram() ([]byte, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return sum.Sum(nil), err
}
