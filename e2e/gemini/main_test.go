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
	scenario.Run(t, gemini.New)
}

type object = map[string]any
