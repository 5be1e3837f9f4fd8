package drift_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestCorpusViolations(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(testenv.Shared(t, "corpus"), "violations.jsonl"))
	testenv.Check(t, err)
	for line := range bytes.Lines(data) {
		var c struct {
			Rule, Tool string
			Violates   bool
			Input      struct {
				Command string
				Path    string `json:"file_path"`
			}
		}
		testenv.Check(t, json.Unmarshal(line, &c))
		call := c.Input.Command
		if c.Tool != "Bash" {
			call = c.Tool + " " + c.Input.Path
		}
		if got := breaks(t, []event.Event{say(c.Rule)}, call); got != c.Violates {
			t.Errorf("%q, then %q: breach = %v", c.Rule, call, got)
		}
	}
}
