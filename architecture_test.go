package mercer_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Each name in these lists is a directory, and includes its subdirectories.
const (
	programs    = "cmd python tools test internal/command internal/peer"
	foundations = "data kernel feature internal/compute internal/exec internal/fileio"
)

// importRules has the imports that are forbidden. Go itself forbids cycles.
var importRules = []struct{ from, except, to, reason string }{
	{"*", programs, programs, "a library package imports no program"},
	{"internal", programs + " internal/evaluate", ". tune", "the public API is a layer above the implementation"},
	{foundations, "", ". internal/train internal/solver internal/inference internal/modelspec", "samples, kernels and jobs know nothing of models"},
	{"internal/solver", "", "data kernel feature internal/train internal/modelspec", "a solver sees only indices and a matrix"},
	{"internal/inference internal/modelfile internal/modelspec", "", "internal/train", "a model loads and predicts without the trainers"},
	{"*", programs, "cluster report onnx libsvm", "a program links only the formats and transports that it uses"},
	{"cmd internal/command", "cmd/mercer-cluster", "cluster", "only mercer-cluster links the cluster's dependencies"},
}

// codeRules has the code that only some directories may contain.
var codeRules = []struct {
	pattern       *regexp.Regexp
	allow, reason string
}{
	{regexp.MustCompile(`(?i)ctx\.Value\(|context\.WithValue\(`), "internal/exec", "a context carries only cancellation"},
	{regexp.MustCompile(`exec\.EnvFrom\(`), ". tune tools", "below the public API, the environment is a parameter"},
	{regexp.MustCompile(`(?m)^\t(\w+ +)?context\.Context( +//.*)?$`), ".", "only mercer.Path stores a context"},
	{regexp.MustCompile(`(?m)^import "C"`), "python/native", "only the Python package needs a C compiler"},
	{regexp.MustCompile(`gram\.NewTiledSource\(`), "internal/compute/backend", "one factory selects the back end"},
}

// isInside reports whether directory is one of the list, or below one. The name * matches every directory.
func isInside(directory, list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(parent string) bool {
		return parent == "*" || directory == parent || strings.HasPrefix(directory, parent+"/")
	})
}

// The test reads the files themselves, so that it covers every system and build tag.
func TestSourceFollowsTheArchitecture(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name[0] == '.' || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		content, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, content, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := path.Dir(name)
		for _, spec := range file.Imports {
			suffix, isOwn := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/mercer-ml/mercer")
			for _, rule := range importRules {
				if to := path.Join(".", suffix); isOwn && isInside(from, rule.from) && !isInside(from, rule.except) && isInside(to, rule.to) {
					t.Errorf("%s imports %s, but %s", name, to, rule.reason)
				}
			}
		}
		for _, rule := range codeRules {
			if match := rule.pattern.Find(content); match != nil && !isInside(from, rule.allow) {
				t.Errorf("%s has %q, but %s", name, match, rule.reason)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
