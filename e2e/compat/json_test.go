//go:build unix

package compat_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
)

var add = flag.Bool("add", false, "add new JSON fields to testdata/json.txt; none is ever removed")

// fields notes the place and type of every value within one, as in "sessions[].context.tokens number".
func fields(place string, value any, found map[string]bool) {
	kind := "any" // null says only that the field is there
	switch value := value.(type) {
	case map[string]any:
		kind = "object"
		for name, inner := range value {
			fields(place+"."+name, inner, found)
		}
	case []any:
		kind = "list"
		for _, inner := range value {
			fields(place+"[]", inner, found)
		}
	case string:
		kind = "string"
	case float64:
		kind = "number"
	case bool:
		kind = "boolean"
	}
	found[place+" any"], found[place+" "+kind] = true, true
}

// busy fills a box with sessions that give every report something to say.
func busy(b *sandbox.Box) (long, stuck *sandbox.Session) {
	b.Write("CLAUDE.md", "- Never push to main.\n- Always run the tests.\n- Never edit generated files.\n")
	b.Must("init", "--yes", "claude-code")
	b.Must("init", "--project", "--yes")
	b.Must("remember", pin)
	b.Hook("claude-code", "not JSON")
	b.Write("memory/2020-01-01.md", "old notes\n")

	long = b.SessionNamed("claude-code", "long")
	long.Tick *= 10_000
	long.Prompt(task)
	long.Prompt("Never touch the vendor folder.")
	long.Call("Edit", map[string]any{"file_path": b.Project + "/queue.go", "old_string": "a", "new_string": "b"})
	for cycle := range 2 {
		for step := range 20 {
			long.Shell("make test", strings.Repeat("FAIL queue\n", 2500), true)
			long.Reply("Still failing.", 20_000+step*7100)
		}
		if long.Fire(sandbox.Stopped, ""); cycle == 0 {
			long.Compact()
		}
	}

	stuck = b.SessionNamed("claude-code", "stuck")
	stuck.Prompt(task)
	stuck.Shell("cat log", strings.Repeat("a line of output\n", 80_000), false)
	stuck.Refuse(400, "prompt is too long: 400000 tokens > 200000 maximum")
	b.SessionNamed("openclaw", "chat").Prompt(task)
	b.Write(filepath.Join(b.Home, ".local/share/opencode/opencode.db"), "SQLite format 3\x00 and then nothing of the kind")
	return long, stuck
}

func TestPublicJSONKeepsItsFields(t *testing.T) {
	t.Parallel()
	b := sandbox.New(t)
	long, stuck := busy(b)
	b.Must("state", "set", "task", task)
	b.Must("state", "set", "next_steps", "Drain the queue")
	found := map[string]bool{}
	for _, report := range []string{
		"status --all", "explain long", "replay long --all", "anchor long", "compress long", "checkpoint long --save",
		"handoff long --save", "handoff long --to codex", "rescue long", "rescue " + stuck.ID, "sentinel long", "rules long",
		"verify CLAUDE.md Never push to main", "verify CLAUDE.md Never push to develop", "state show",
		"remember --list", "remember --kind decision We use the new queue", "recall billing", "recall --open 1",
		"config", "tidy", "doctor claude-code", "eval " + long.Path,
	} {
		args := strings.Fields(report)
		got := b.Run(append(args, "--json")...)
		var value any
		if err := json.Unmarshal([]byte(got.Stdout), &value); err != nil {
			t.Errorf("%s: %v\n%s", report, err, got.Stderr)
		}
		fields(args[0], value, found)
	}

	const frozenFile = "testdata/json.txt"
	frozen, err := os.ReadFile(frozenFile)
	b.Check(err)
	for line := range strings.Lines(string(frozen)) {
		if line = strings.TrimSpace(line); !found[line] {
			t.Errorf("gone, or of another type: %s", line)
		}
		found[line] = true
	}
	if *add {
		for line := range found {
			if place, kind, _ := strings.Cut(line, " "); kind != "any" {
				delete(found, place+" any")
			}
		}
		b.Check(os.WriteFile(frozenFile, fmt.Appendln(nil, strings.Join(slices.Sorted(maps.Keys(found)), "\n")), 0o644))
	}
}
