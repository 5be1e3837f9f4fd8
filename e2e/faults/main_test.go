//go:build unix

// Package faults_test checks that the built ctxkeel does no harm, whatever goes wrong around it.
package faults_test

import (
	"encoding/json"
	"hash/crc32"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

const (
	task  = "Move the billing service to the new queue."
	rule  = "Never touch the vendor folder."
	pin   = "Always ask before deploying."
	saved = "Drain the old queue"

	anchorMark = "[State Anchor]"
)

// twoHosts is for faults that take long, and lie in code that all hosts share. Claude Code
// has a hook at the end of a compaction, and Gemini CLI gets its anchor with the next prompt.
func twoHosts() []string { return []string{"claude-code", "gemini-cli"} }

func forHosts(t *testing.T, hosts []string, test func(t *testing.T, host string)) {
	t.Helper()
	for _, host := range hosts {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			test(t, host)
		})
	}
}

// forOneHost is for faults in code that all hosts share. The test's name picks the host, so that
// the cases are spread over them. Before a release, each case runs on every host.
func forOneHost(t *testing.T, hosts []string, test func(t *testing.T, host string)) {
	t.Helper()
	forHosts(t, oneOf(t, hosts), test)
}

func oneOf(t *testing.T, all []string) []string {
	t.Helper()
	if testenv.Releasing() {
		return all
	}
	return []string{all[int(crc32.ChecksumIEEE([]byte(t.Name()))>>1)%len(all)]}
}

// begin gives a session that has done some work, and whose hooks have read it.
func begin(t testing.TB, host string) *sandbox.Session {
	t.Helper()
	s := sandbox.New(t).Session(host)
	work(s)
	s.Fire(sandbox.Stopped, "")
	return s
}

func work(s *sandbox.Session) {
	s.Prompt(task)
	s.Reply("I will start with the consumer.", 0)
	s.Prompt(rule)
	s.Shell("make test", "ok", false)
	s.Reply("The tests pass.", 0)
}

// withNotes is begin, in a workspace that has a pin and a state.
func withNotes(t testing.TB, host string) *sandbox.Session {
	t.Helper()
	s := begin(t, host)
	s.Must("init", "--project", "--yes")
	s.Must("remember", pin)
	s.Must("state", "set", "task", task)
	s.Must("state", "set", "next_steps", saved)
	return s
}

func wantNotes(s *sandbox.Session) {
	s.T.Helper()
	if !strings.Contains(s.Read("memory/durable-state.md"), pin) || !strings.Contains(s.Read("SESSION_STATE.md"), saved) {
		s.T.Errorf("a note was lost: %q", s.Files(s.Project))
	}
}

// compact takes the session through a compaction, and gives the answer that should hold the anchor.
func compact(s *sandbox.Session) string {
	s.T.Helper()
	s.Fire(sandbox.Compacting, "")
	s.Compact()
	return s.Fire(sandbox.Compacted, "")
}

func wantAnchor(s *sandbox.Session, answer string) {
	s.T.Helper()
	if !strings.Contains(answer, anchorMark) || !strings.Contains(answer, task) || !strings.Contains(answer, rule) {
		s.T.Errorf("want the anchor, with the task and the rule; got %q\nfaults: %s", answer, s.Faults())
	}
}

func wantLogged(b *sandbox.Box, cause string) {
	b.T.Helper()
	if log := b.Faults(); !strings.Contains(log, cause) || strings.Contains(log, "panic") {
		b.T.Errorf("want %q and no panic in the fault log, which holds:\n%s", cause, log)
	}
}

// summaries counts those in the daily files, wherever they are.
func summaries(b *sandbox.Box, level string) (count int) {
	for path, content := range b.Files(b.Project, filepath.Join(b.Data, "projects")) {
		if filepath.Ext(path) == ".md" {
			count += strings.Count(content, level+" level) -->\n## Session Summary")
		}
	}
	return count
}

// snapshots lists those in the cache.
func snapshots(b *sandbox.Box) []string {
	files, _ := filepath.Glob(filepath.Join(b.Cache, "sessions/*.state"))
	return files
}

// durable gives the workspace's durable state, the private part included.
func durable(b *sandbox.Box) string {
	return b.Read("memory/durable-state.md") + b.Read("private/memory/durable-state.md")
}

// report is what status says of a session.
func report(s *sandbox.Session) map[string]any {
	s.T.Helper()
	var status struct{ Sessions []map[string]any }
	if err := json.Unmarshal([]byte(s.Must("status", "--json", s.Path)), &status); err != nil || len(status.Sessions) != 1 {
		s.T.Fatalf("status gave %v, %v", status, err)
	}
	return status.Sessions[0]
}

// figures is the report, less what depends on when or where it is asked.
func figures(s *sandbox.Session) map[string]any {
	s.T.Helper()
	all, picked := report(s), map[string]any{}
	for _, key := range []string{"model", "context", "request", "counts", "cycle", "level", "zone", "stuck", "forecast", "signals"} {
		picked[key] = all[key]
	}
	return picked
}

// underLimit has ctxkeel run with a resource limit, given as ulimit takes it.
func underLimit(b *sandbox.Box, limit string) {
	b.T.Helper()
	b.Need("sh", "-c", "ulimit "+limit)
	b.Wrap = []string{sandbox.Program("sh"), "-c", "ulimit " + limit + `; exec "$@"`, "sh"}
}

// memoryCap is a gigabyte of data, in the kilobytes that ulimit counts.
const memoryCap = "-d 1048576"

func TestWithoutFaultsNothingIsLoggedAndTheAnchorComesOnce(t *testing.T) {
	forHosts(t, sandbox.Hosts(), func(t *testing.T, host string) {
		s := begin(t, host)
		for _, moment := range sandbox.Moments() {
			if answer := s.Fire(moment, ""); answer != "" {
				t.Errorf("%s in a healthy session gave %s", moment, answer)
			}
		}
		if counts := sandbox.JSON(figures(s)["counts"]); counts != `{"compactions":0,"errors":0,"prompts":2,"tool_calls":1}` {
			t.Errorf("counts = %s", counts)
		}
		wantAnchor(s, compact(s))
		if again := s.Fire(sandbox.Requesting, ""); strings.Contains(again, anchorMark) != forgets(host) {
			t.Errorf("the next hook gave %q", again)
		}
		if s.Faults() != "" || summaries(s.Box, "compaction") != 1 {
			t.Errorf("%d summaries; faults: %s", summaries(s.Box, ""), s.Faults())
		}
	})
}

// forgets reports whether a host drops injected text after one request, and so is given it again.
func forgets(host string) bool { return host == "openclaw" }
