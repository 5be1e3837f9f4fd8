package typed

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/claude"
	"github.com/ctxkeel/ctxkeel/internal/host/codex"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/pi"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// corpusSessions gives the prompts of each real session, by its name in the labels.
func corpusSessions(t *testing.T) map[string][]Prompt {
	env := hosttest.Env(t)
	sessions := map[string][]Prompt{}
	for folder, source := range map[string]host.Source{"claude-code": claude.New(env), "codex": codex.New(env), "pi": pi.New(env)} {
		dir := testenv.Shared(t, "corpus", folder)
		entries, err := os.ReadDir(dir)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			name, corrects := folder+"/"+entry.Name(), false
			ref := hosttest.Find(t, source, filepath.Join(dir, entry.Name()), "")
			err := source.Read(t.Context(), ref, new(host.Cursor), func(ev *event.Event) {
				corrects = corrects || ev.Kind == event.Interrupt || ev.Denied
				if ev.Kind == event.Prompt {
					sessions[name], corrects = append(sessions[name], Prompt{strings.Clone(ev.Text), corrects}), false
				}
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return sessions
}

func corpusLabels[T any](t *testing.T, name string) (rows []T) {
	data, err := os.ReadFile(testenv.Shared(t, "corpus", name))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var row T
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestCorpus(t *testing.T) {
	type instruction struct{ Session, Quote string }
	sessions, instructions := corpusSessions(t), corpusLabels[instruction](t, "instructions.jsonl")
	var ordinary []string
	for _, name := range slices.Sorted(maps.Keys(sessions)) {
		for _, p := range sessions[name] {
			if !slices.ContainsFunc(instructions, func(in instruction) bool { return strings.Contains(p.Text, in.Quote) }) {
				ordinary = append(ordinary, p.Text)
			}
		}
	}
	var rules []labelled
	var requests []string
	for _, row := range corpusLabels[labelled](t, "typed.jsonl") {
		if row.Rule == "" {
			requests = append(requests, row.Text)
		} else {
			rules = append(rules, row)
		}
	}

	t.Run("at the end of a session", func(t *testing.T) {
		for _, room := range []int{3300, 4500} {
			held := 0
			for _, in := range instructions {
				if kept, _ := Choose(sessions[in.Session], room, overhead); holds(kept, in.Quote) {
					held++
				}
			}
			t.Logf("room for %d holds %d of %d", room, held, len(instructions))
			if held*10 < len(instructions)*9 {
				t.Error("want at least 90%")
			}
		}
	})
	t.Run("invented rules among real prompts", func(t *testing.T) { checkBuried(t, rules, ordinary) })
	t.Run("invented rules among invented requests", func(t *testing.T) { checkBuried(t, rules, requests) })
	t.Run("held-out rules among real prompts", func(t *testing.T) { checkBuried(t, heldOutRules(t), ordinary) })
}
