//go:build unix

package faults_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
)

// A witness plants secrets, each place with values of its own, and searches for them.
type witness struct {
	*sandbox.Session
	// planted gives the shape and place of each value.
	planted map[string]string
	// printed is output that leaves the machine or enters a conversation.
	printed strings.Builder
}

// secrets gives every shape of secret, for one place.
func (w *witness) secrets(place string) (lines []string) {
	for _, secret := range redacttest.Seeded(place) {
		w.planted[secret.Value] = secret.Name + " in " + place
		lines = append(lines, secret.Line)
	}
	return lines
}

func (w *witness) all(place string) string { return strings.Join(w.secrets(place), "\n") }

// token gives a secret that can stand anywhere, even in a file's name.
func (w *witness) token(place string) string {
	for _, secret := range redacttest.Seeded(place) {
		if secret.Name == "github" {
			w.planted[secret.Value] = "a token in " + place
			return secret.Value
		}
	}
	w.T.Fatal("there is no such shape")
	return ""
}

// search looks now, since a snapshot forgets and an outbox empties.
func (w *witness) search() {
	w.T.Helper()
	places := w.Files(w.Data, w.Cache, "memory", "private", "SESSION_STATE.md", filepath.Join(w.Root, "sent"))
	places["what was printed"] = w.printed.String()
	places["git history"] = w.Exec(nil, nil, sandbox.Program("git"), "log", "--all", "-p").Stdout
	for place, content := range places {
		if strings.HasPrefix(place, filepath.Join(w.Data, "spills")) && filepath.Ext(place) != ".md" {
			continue
		}
		content = strings.ToLower(content) // as the index keeps its terms
		for value, origin := range w.planted {
			// Half of a long secret, left by a cut, is a leak too.
			if at := strings.Index(content, strings.ToLower(value[:min(len(value), 40)])); at >= 0 {
				w.T.Errorf("%s is in %s: %q", origin, place, content[max(0, at-80):at+8])
				delete(w.planted, value)
			}
		}
	}
}

func (w *witness) fire(moment sandbox.Moment, text string) {
	w.printed.WriteString(w.Fire(moment, text))
	w.search()
}

func (w *witness) talk() {
	w.Prompt("Deploy with " + w.token("the task") + " today.\n" + w.all("a prompt"))
	w.Prompt("Always use " + w.token("a rule") + " for uploads. Never run `deploy " + w.token("a forbidden command") + "` again.")
	w.Prompt("Let's use " + w.token("a choice") + " instead of " + w.token("a rejected choice") + ", because it is newer.")
	w.Reply("I decided to use "+w.token("a decision")+" because it works.\n"+w.all("a reply")+"\nNext, I will rotate "+w.token("a plan")+".", 0)
	w.Shell("env", w.all("output"), false)
	errors := w.secrets("an error")
	for i, line := range w.secrets("a command") {
		w.Shell(line, errors[i], true)
	}
	for range 6 {
		w.Shell("echo x > keys/"+w.token("a path")+".txt; login "+w.token("a loop"), "denied: "+w.token("a repeated error"), true)
	}
	if w.Host != "claude-code" {
		return
	}
	var todos []map[string]any
	for _, line := range w.secrets("a task") {
		todos = append(todos, map[string]any{"content": line, "status": "pending"})
	}
	w.Call("TodoWrite", map[string]any{"todos": todos})
	for range 6 {
		w.Call("Read", map[string]any{"file_path": w.Project + "/" + w.token("a read path")})
	}
	w.Call("Edit", map[string]any{"file_path": w.Project + "/" + w.token("an edited path"), "old_string": w.all("old text"), "new_string": w.all("new text")})
	w.Call("WebFetch", map[string]any{"url": "https://example.com/?token=" + w.token("an address")})
	w.Call("Grep", map[string]any{"pattern": w.token("a search")})
	w.Call("mcp__vault__get", map[string]any{"key": w.token("an argument")})
	w.Refuse(400, "bad request with "+w.token("a provider's error"))
}

func TestNoSecretIsKeptOrSent(t *testing.T) {
	forHosts(t, sandbox.Hosts(), func(t *testing.T, host string) {
		w := &witness{Session: sandbox.New(t).Session(host), planted: map[string]string{}}
		w.Wrap = []string{sandbox.Program("sh"), "-c", `umask 0; exec "$@"`, "sh"}
		w.Need("git", "init", "-q")
		w.Write(filepath.Join(w.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
		w.Write(filepath.Join(w.Root, "sent/alerts"), "")
		// The second target always fails, so that its alerts stay in the outbox.
		w.Configure(fmt.Sprintf(`git = "commit"
window = 200000
summary.warning = "full"
alerts = [{kind = "command", command = ["sh", "-c", 'cat >>"$0"', %q]}, {kind = "command", command = ["sh", "-c", "cat >&2; exit 1"]}]
`, filepath.Join(w.Root, "sent/alerts")))
		for _, name := range []string{"CLAUDE.md", "AGENTS.md", "GEMINI.md"} {
			w.Write(name, "- Never print "+w.token("a rules file")+" in logs.\n")
		}
		w.Must("init", "--project", "--yes")
		w.Must("remember", "Always sign with "+w.token("a pin"))
		w.Must("remember", "--kind", "config", w.all("a remembered setting"))
		w.Must("state", "set", "task", "Rotate "+w.token("the state"))
		w.Must("state", "set", "body", w.all("the state's body"))

		w.talk()
		w.Hook(host, `{"prompt":"`+w.token("broken input"))
		w.fire(sandbox.Prompted, "pin: always log in with "+w.token("a typed pin"))
		w.fire(sandbox.Prompted, w.all("a prompt not yet stored"))
		w.fire(sandbox.Calling, w.all("a call"))
		w.fire(sandbox.Returned, w.all("a result"))
		for _, tokens := range []int{160_000, 196_000} {
			w.Reply("Still on it.", tokens)
			w.fire(sandbox.Stopped, "")
		}
		w.fire(sandbox.Compacting, "")
		w.Compact()
		w.fire(sandbox.Compacted, "")
		for _, command := range []string{"status --json", "explain --json", "anchor", "handoff --save", "handoff --to codex", "checkpoint --save", "compress", "state refresh", "recall deploy"} {
			w.printed.WriteString(w.Must(strings.Fields(command)...))
		}
		w.search()

		history := w.Exec(nil, nil, sandbox.Program("git"), "log", "-p").Stdout
		if !strings.Contains(history, "Session Summary") || w.Read(filepath.Join(w.Root, "sent/alerts")) == "" ||
			len(w.Files(filepath.Join(w.Data, "outbox"))) == 0 || !strings.Contains(w.printed.String(), "[REDACTED]") {
			t.Errorf("the history, the alerts, the outbox or the output is empty, so the search proves nothing\nfaults: %s\n%q", w.Faults(), w.Files(filepath.Join(w.Data, "outbox")))
		}
		wantPrivate(w.Box, w.Data, w.Cache, filepath.Join(w.Project, "memory"), filepath.Join(w.Project, "SESSION_STATE.md"))
	})
}

func wantPrivate(b *sandbox.Box, roots ...string) {
	b.T.Helper()
	for _, root := range roots {
		b.Check(filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if info, err := os.Lstat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
				b.T.Errorf("%s has the mode %v", path, info.Mode())
			}
			return err
		}))
	}
}

func TestSpillsAndRescueCopiesAreExactAndPrivate(t *testing.T) {
	t.Parallel()
	s := begin(t, "claude-code")
	s.Wrap = []string{sandbox.Program("sh"), "-c", `umask 0; exec "$@"`, "sh"}
	secret := redacttest.Secrets()[0]
	output := secret.Line + "\n" + strings.Repeat("a line of output\n", 80_000)
	s.Shell("cat log", output, false)
	s.Refuse(400, "prompt is too long: 400000 tokens > 200000 maximum")
	s.Must("rescue", s.ID)
	exact := false
	for _, content := range s.Files(filepath.Join(s.Data, "spills")) {
		exact = exact || content == output
	}
	copies := s.Files(filepath.Dir(s.Path))
	if delete(copies, s.Path); !exact || len(copies) != 1 {
		t.Fatalf("exact spill: %t; %d copies", exact, len(copies))
	}
	for path := range copies {
		wantPrivate(s.Box, s.Data, s.Cache, path)
	}
}
