package gemini_test

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/gemini"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestMain(m *testing.M) { rig.Main(m, gemini.Package) }

func TestScenario(t *testing.T) {
	t.Parallel()
	scenario.Run(t, func(r *rig.Rig) scenario.Driver { return gemini.New(r) })
}

const ours = "[ctxkeel]"

type object = map[string]any

func guarded(t *testing.T, config string) (*rig.Rig, *gemini.Host) {
	t.Helper()
	r, h := bare(t)
	r.Configure(config)
	h.Install()
	return r, h
}

func bare(t *testing.T) (*rig.Rig, *gemini.Host) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	return r, gemini.New(r)
}
