package codex_test

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/codex"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestMain(m *testing.M) { rig.Main(m, codex.Package, claude.Package) }

func TestScenario(t *testing.T) {
	t.Parallel()
	scenario.Run(t, direct)
}

type object = map[string]any

func direct(r *rig.Rig) *codex.Host { return codex.New(r, codex.DirectModel) }

// inCodeMode is Codex with a model that reaches its tools through scripts.
func inCodeMode(r *rig.Rig) *codex.Host { return codex.New(r, codex.CodeModeModel) }
