package gemini_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/gemini"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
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

func wantAll(t *testing.T, where, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q; it ends:\n%s", where, want, text[max(0, len(text)-1500):])
		}
	}
}

// notes joins what ctxkeel has written to its memory folders.
func notes(r *rig.Rig) string {
	var all strings.Builder
	for path, content := range r.Snapshot(r.Env["XDG_STATE_HOME"]) {
		if strings.Contains(path, "/memory/") {
			all.WriteString(content)
		}
	}
	return all.String()
}

func exists(r *rig.Rig, name string) bool {
	_, err := os.Stat(filepath.Join(r.Project, name))
	return err == nil
}

// at makes a reply report a context of so many tokens.
func at(tokens int, reply mock.Reply) mock.Reply {
	reply.Tokens = tokens
	return reply
}

func bare(t *testing.T) (*rig.Rig, *gemini.Host) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	return r, gemini.New(r)
}
