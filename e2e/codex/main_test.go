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
	scenario.Run(t, func(r *rig.Rig) scenario.Driver { return codex.New(r, codex.DirectModel) })
}

const ours = "[ctxkeel]"

type object = map[string]any

func guarded(t *testing.T, config string) (*rig.Rig, *codex.Host) {
	t.Helper()
	r, h := bare(t)
	r.Configure(config)
	h.Install()
	return r, h
}

func bare(t *testing.T) (*rig.Rig, *codex.Host) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	return r, codex.New(r, codex.DirectModel)
}

// inCodeMode is guarded, with a model that reaches its tools through scripts.
func inCodeMode(t *testing.T, config string) (*rig.Rig, *codex.Host) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	h := codex.New(r, codex.CodeModeModel)
	r.Configure(config)
	h.Install()
	return r, h
}
