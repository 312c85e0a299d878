package modelfile

import (
	"encoding/json/v2"

	"github.com/mercer-ml/mercer/internal/modelspec"
)

// PrepareHeaderCodec has package json analyze the header's types, which it otherwise does on first use, in about a
// millisecond. A command calls it concurrently with its start.
func PrepareHeaderCodec() {
	_, _ = json.Marshal(&fileHeader{Summary: modelspec.Summary{Problems: []modelspec.ProblemSummary{{}}}, Arrays: []arrayInfo{{}}}, fileJSON())
}
