//go:build unix

package compat_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
)

var record = flag.String("record", "", "keep what the binary in CTXKEEL_BIN stores in this `folder` of testdata")

// A machine is one user's, with a repository, two of its worktrees, a link to it, and a workspace elsewhere.
type machine struct {
	main, sibling, inside, link, workspace *sandbox.Box
	// live has had its warning summary. owed was compacted and has not been given its anchor. queued has jobs in the outbox.
	live, owed, queued *sandbox.Session
}

const (
	userSettings = "{\n\t\"model\":   \"opus\"\n}\n"
	slowWork     = `git = "commit"
summary.command = ["cat"]
alerts = [{kind = "command", command = ["sh", "-c", 'cat >"$HOME/alert"']}]`
)

func newMachine(t *testing.T) *machine {
	t.Helper()
	b := sandbox.New(t)
	m := &machine{main: b, sibling: b.In("../feature"), inside: b.In(".claude/worktrees/fix"), link: b.In("../link"), workspace: b.In("../shop")}
	b.Repository()
	b.Git("worktree", "add", "-q", m.sibling.Project)
	b.Git("worktree", "add", "-q", m.inside.Project)
	b.Check(os.Symlink(b.Project, m.link.Project))
	m.workspace.Write("README.md", "")
	m.workspace.Repository()
	return m
}

// startSessions writes the transcripts of the sessions that go on across the upgrade.
func (m *machine) startSessions(at time.Time) {
	begin := func(b *sandbox.Box, host, id string) *sandbox.Session {
		s := b.SessionNamed(host, id)
		s.Clock = at.Add(-3 * time.Second).UTC()
		s.Prompt(task)
		return s
	}
	m.live, m.owed, m.queued = begin(m.inside, "claude-code", "live"), begin(m.main, "claude-code", "owed"), begin(m.workspace, "claude-code", "queued")
	for i := range 4 { // Later releases read one more entry from each of these, so the numbers of all that follow change.
		m.live.Append(fmt.Sprintf(`{"type":"assistant","uuid":"a%d","timestamp":%s,"message":{"id":"plan%[1]d","role":"assistant","content":[{"type":"tool_use","id":"p%[1]d","name":"ExitPlanMode","input":{}}]}}
{"type":"user","uuid":"u%[1]d","timestamp":%[2]s,"message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"p%[1]d","content":"User has approved your plan.\n\n## Approved Plan:\n# Step %[1]d"}]}}
`, i, sandbox.JSON(m.live.Clock)))
	}
	m.live.Prompt("Rename the ostrich module.")
	m.live.Reply("It is renamed.", 155_000)
	m.owed.Reply("The consumer is moved.", 0)
	m.queued.Reply("The consumer is moved.", 155_000)
}

// use does what a user might have, and gives the time at which the sessions that go on were started.
func (m *machine) use() time.Time {
	b := m.main
	b.Write(filepath.Join(b.Home, ".claude/settings.json"), userSettings)
	b.Must("init", "--yes", "claude-code")
	finished := func(b *sandbox.Box, animal string) {
		s := b.SessionNamed("claude-code", animal)
		s.Prompt("Teach the parser about the " + animal + ".")
		s.Fire(sandbox.Prompted, "pin: Never feed the "+animal+".")
		s.Shell("make test", "only the index knows the "+animal+"-burrow", false)
		s.Reply("Done.", 155_000)
		s.Fire(sandbox.Stopped, "")
		b.Must("handoff", "--save", s.ID)
		b.Must("recall", animal)
		b.Check(os.Remove(s.Path))
	}
	finished(b, "badger")
	finished(m.link, "lemur")
	finished(m.inside, "ibex")
	b.Must("remember", pin)
	b.Must("remember", "Deploy on Fridays.")
	b.Must("remember", "--retire", "Fridays")
	b.Must("remember", "--kind", "decision", "We keep the old queue until March.")
	b.Must("state", "set", "task", "Drain the old queue")
	m.sibling.Must("remember", "Keep the changelog short.")
	finished(m.sibling, "stoat")
	m.workspace.Must("init", "--project", "--yes")
	m.workspace.Must("remember", "Prices are in cents.")

	refused := b.SessionNamed("claude-code", "refused")
	refused.Prompt(task)
	refused.Reply("Working.", 170_000)
	refused.Refuse(400, "prompt is too long: 190000 tokens > 180000 maximum")
	refused.Fire(sandbox.Stopped, "")
	b.Check(os.Remove(refused.Path))

	started := time.Now()
	m.startSessions(started)
	m.live.Fire(sandbox.Stopped, "")
	m.owed.Fire(sandbox.Compacting, "")
	m.owed.Compact()
	m.owed.Fire(sandbox.Stopped, "")
	// With a folder in its lock's place, the worker cannot start.
	b.Check(os.RemoveAll(filepath.Join(b.Cache, "locks/outbox")))
	b.Write(filepath.Join(b.Cache, "locks/outbox/taken"), "")
	b.Configure(slowWork)
	m.queued.Fire(sandbox.Stopped, "")
	return started
}

// places pairs a placeholder with each text that depends on where the machine is: its root, and the digests of its paths.
func (m *machine) places() (pairs []string) {
	for _, b := range []*sandbox.Box{m.main, m.sibling, m.inside, m.link, m.workspace} {
		name := filepath.Base(b.Project)
		sum := sha256.Sum256([]byte(name + "\x00" + b.Project))
		pairs = append(pairs, "$KEY("+name+")", fmt.Sprintf("%x", sum[:8]))
	}
	for _, name := range []string{
		"home/.claude.json", "home/.claude/settings.json", "home/.claude/skills", "home/.claude/skills/ctxkeel", "home/.claude/skills/ctxkeel/SKILL.md", "shop/.ctxkeel.toml",
	} {
		sum := sha256.Sum256([]byte(filepath.Join(m.main.Root, name)))
		pairs = append(pairs, "$SUM("+filepath.Base(name)+")", fmt.Sprintf("%x", sum[:16]))
	}
	return append(pairs, "$ROOT", m.main.Root)
}

// moveIndex copies a search index, and replaces texts in its paths.
func moveIndex(b *sandbox.Box, from, to string, pairs []string) {
	content, err := os.ReadFile(from)
	b.Check(err)
	b.Write(to, string(content))
	conn, err := sqlite3.Open(to)
	b.Check(err)
	defer conn.Close()
	for pair := range slices.Chunk(pairs, 2) {
		for _, column := range [][2]string{{"source", "project"}, {"source", "name"}, {"progress", "path"}, {"progress", "place"}, {"passage", "origin"}, {"passage", "text"}} {
			b.Check(conn.Exec(fmt.Sprintf("UPDATE %s SET %[2]s = replace(%[2]s, %s, %s)", column[0], column[1], sqlite3.Quote(pair[0]), sqlite3.Quote(pair[1]))))
		}
	}
	b.Check(conn.Exec("VACUUM"))
}

func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("give -record to keep what a release stores")
	}
	m := newMachine(t)
	b, started := m.main, m.use()
	pairs := m.places()
	slices.Reverse(pairs)
	abstract := strings.NewReplacer(append(pairs, sandbox.Binary(), "/opt/gone/ctxkeel")...)
	archive := &txtar.Archive{Comment: []byte(started.UTC().Format(time.RFC3339) + "\n")}
	files := b.Files(b.Root)
	unwanted := regexp.MustCompile(`/\.git(/|$|config)|/\.cache/|/\.claude/projects/|/fired/|/locks/|\.(sqlite|log|last)$|faults\.jsonl$`)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if !unwanted.MatchString(path) && files[path] != "" {
			archive.Files = append(archive.Files, txtar.File{Name: abstract.Replace(path), Data: []byte(abstract.Replace(files[path]))})
		}
	}
	dir, err := filepath.Abs(filepath.Join("testdata", *record))
	b.Check(err)
	b.Write(filepath.Join(dir, "stored.txtar"), string(txtar.Format(archive)))
	moveIndex(b, filepath.Join(b.Data, "recall.sqlite"), filepath.Join(dir, "recall.sqlite"), pairs)
}

// upgraded gives the machine as the release left it a minute ago.
func upgraded(t *testing.T) *machine {
	t.Helper()
	t.Parallel()
	m := newMachine(t)
	b := m.main
	archive, err := txtar.ParseFile(filepath.Join(release, "stored.txtar"))
	b.Check(err)
	then, err := time.Parse(time.RFC3339, strings.TrimSpace(string(archive.Comment)))
	b.Check(err)
	started := time.Now().Add(-time.Minute).Truncate(time.Second).UTC()
	concrete := strings.NewReplacer(append(m.places(), then.Format(time.DateOnly)+".md", started.Format(time.DateOnly)+".md")...)
	second := regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)
	for _, file := range archive.Files {
		content := concrete.Replace(string(file.Data))
		if !strings.Contains(content, "ctxkeel_guess") { // which is sealed
			content = second.ReplaceAllStringFunc(content, func(stamp string) string {
				at, _ := time.Parse(time.RFC3339, stamp+"Z")
				return strings.TrimSuffix(at.Add(started.Sub(then)).Format(time.RFC3339), "Z")
			})
		}
		b.Write(concrete.Replace(file.Name), content)
	}
	moveIndex(b, filepath.Join(release, "recall.sqlite"), filepath.Join(b.Data, "recall.sqlite"), m.places())
	m.startSessions(started)
	m.owed.Compact()
	for _, s := range []*sandbox.Session{m.live, m.owed, m.queued} {
		s.Clock = time.Now().UTC()
	}
	return m
}
