package hosttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// Payloads reads the hook inputs in files of {stdin, stdout} lines.
func Payloads(tb testing.TB, pattern string) [][]byte {
	tb.Helper()
	var payloads [][]byte
	files, _ := filepath.Glob(pattern)
	for _, file := range files {
		for line := range strings.Lines(string(Content(tb, file))) {
			var pair struct{ Stdin json.RawMessage }
			if json.Unmarshal([]byte(line), &pair) == nil && pair.Stdin != nil {
				payloads = append(payloads, pair.Stdin)
			}
		}
	}
	if len(payloads) == 0 {
		tb.Fatalf("no hook payloads in %s", pattern)
	}
	return payloads
}

// Expected is what the shared material says of one recording.
type Expected struct {
	Tokens               int    `json:"context_tokens"`
	Calls                int    `json:"tool_calls"`
	Session              string `json:"session_id"`
	Overflow             bool   `json:"ends_in_overflow"`
	StoredAt             string `json:"stored_at"`
	Prompts, Compactions int
}

// Truth gives the figures.
func (e Expected) Truth() Truth {
	return Truth{Measured: e.Tokens, Prompts: e.Prompts, ToolCalls: e.Calls, Compactions: e.Compactions}
}

// Recorded gives the folder of a host's recordings in the shared material, and what is expected of each file in it.
func Recorded(tb testing.TB, hostName string) (dir string, expected map[string]Expected) {
	tb.Helper()
	dir = testenv.Shared(tb, "hosts", hostName)
	testenv.Check(tb, json.Unmarshal(Content(tb, filepath.Join(dir, "expected.json")), &expected))
	return filepath.Join(dir, "recordings"), expected
}

// Content reads a file.
func Content(tb testing.TB, path string) []byte {
	tb.Helper()
	content, err := os.ReadFile(path)
	testenv.Check(tb, err)
	return content
}

// Put writes a file and its folders, and returns its path.
func Put(tb testing.TB, path string, content []byte) string {
	tb.Helper()
	testenv.Check(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	testenv.Check(tb, os.WriteFile(path, content, 0o600))
	return path
}

// Story reads a transcript, and tells each event of the given kinds in one line.
func Story(tb testing.TB, source host.Source, path string, kinds ...event.Kind) []string {
	tb.Helper()
	var story []string
	err := source.Read(tb.Context(), host.Ref{Path: path}, new(host.Cursor), func(ev *event.Event) {
		if slices.Contains(kinds, ev.Kind) {
			story = append(story, Tell(ev))
		}
	})
	testenv.Check(tb, err)
	return story
}

// Tell describes an event in one line, leaving out ids, times and sizes.
func Tell(ev *event.Event) string {
	const longest = 60
	output := string(ev.Output[:min(len(ev.Output), longest)])
	words := []string{string(ev.Kind), ev.Asked, ev.Text, string(ev.Tool.Kind), ev.Tool.Name, ev.Tool.Path, ev.Tool.Command, output}
	for _, edit := range ev.Tool.Edits {
		words = append(words, fmt.Sprintf("%s:%q>%q", edit.Path, edit.Old, edit.New))
	}
	for _, task := range ev.Tasks {
		words = append(words, fmt.Sprintf("[%s %s]", task.Status, task.Text))
	}
	for _, image := range ev.Images {
		words = append(words, fmt.Sprintf("%dx%d", image.Width, image.Height))
	}
	for i, set := range []bool{ev.Nested, ev.Failed, ev.Denied, ev.Manual, ev.Aside, ev.Goal, ev.Midway} {
		if set {
			words = append(words, []string{"(nested)", "(failed)", "(denied)", "(manual)", "(aside)", "(goal)", "(midway)"}[i])
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// BenchmarkRead times a first read, and a hook's read of one more piece, of transcripts made by repeating piece.
func BenchmarkRead(b *testing.B, source host.Source, piece []byte) {
	for _, megabytes := range []int{1, 100} {
		content := bytes.Repeat(piece, megabytes<<20/len(piece))
		ref := host.Ref{Path: Put(b, filepath.Join(b.TempDir(), "long.jsonl"), content)}
		read := func(cur host.Cursor) host.Cursor {
			if err := source.Read(b.Context(), ref, &cur, func(*event.Event) {}); err != nil {
				b.Fatal(err)
			}
			return cur
		}
		b.Run(fmt.Sprintf("first/%dMB", megabytes), func(b *testing.B) {
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				read(host.Cursor{})
			}
		})
		cur := read(host.Cursor{})
		Put(b, ref.Path, append(content, piece...))
		b.Run(fmt.Sprintf("next/%dMB", megabytes), func(b *testing.B) {
			for b.Loop() {
				read(cur)
			}
		})
	}
}
