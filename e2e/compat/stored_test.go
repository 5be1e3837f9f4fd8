//go:build unix

package compat_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
)

func TestSessionRecord(t *testing.T) {
	s := start(t, "claude-code")
	inData(s.Box, "sessions/"+key("claude-code", "sample")+".json", "record.json")
	want(t, s.Fire(sandbox.Prompted, ""), "Give heavy tasks", "warning level: 155,020")
	if notes := s.Files(filepath.Join(s.Data, "projects")); len(notes) > 0 || s.Faults() != "" {
		t.Errorf("the level acted again: %q; faults: %s", notes, s.Faults())
	}
}

func TestRoute(t *testing.T) {
	s := start(t, "claude-code")
	inData(s.Box, "routes/"+key("claude-code", "", "claude-sonnet-4-6")+".json", "route.json")
	want(t, s.Must("status", "--json", "sample"), `"limit": 180000`)
}

func TestOutboxJobs(t *testing.T) {
	s := start(t, "claude-code")
	s.Need("git", "init", "-q")
	s.Write(filepath.Join(s.Home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
	s.Write("SESSION_STATE.md", sample(s.Box, "state.md"))
	s.Configure(`git = "commit"
summary.command = ["cat"]
alerts = [{kind = "command", command = ["sh", "-c", 'cat >"$HOME/alert"']}]`)
	for path, job := range map[string]string{"0-read": "read", "1-alert": "alert", "2-prose": "prose", "3-backup": "backup", "4-index": "index"} {
		inData(s.Box, "outbox/"+path+".json", "job-"+job+".json")
	}
	s.Must("work")
	if left := s.Files(filepath.Join(s.Data, "outbox")); len(left) > 0 || s.Faults() != "" || len(s.Files(filepath.Join(s.Cache, "sessions"))) == 0 {
		t.Errorf("jobs were left undone: %q; faults: %s", left, s.Faults())
	}
	want(t, s.Read(filepath.Join(s.Home, "alert")), "warning level: 155,020")
	want(t, s.Exec(nil, nil, sandbox.Program("git"), "log", "-p").Stdout, "450,060 tokens, lockdown level", "called `cat log`")
	s.Check(os.Remove(s.Path))
	want(t, s.Must("recall", "consumer"), "is moved")
}

func TestCopyNote(t *testing.T) {
	s := start(t, "claude-code")
	copied, written := filepath.Join(filepath.Dir(s.Path), "copy.jsonl"), time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	s.Write(copied, s.Read(s.Path))
	s.Check(os.Chtimes(copied, written, written))
	inData(s.Box, "copies/"+key("copy", copied)+".json", "copy.json")
	if s.Must("tidy"); s.Read(copied) != "" || s.Read(s.Path) == "" {
		t.Error("want the unused copy to expire, and the original to stay")
	}
}

func TestDurableStateAndTrust(t *testing.T) {
	s := start(t, "claude-code")
	s.Write("memory/durable-state.md", sample(s.Box, "durable.md"))
	listed := s.Must("remember", "--list")
	want(t, listed, pin, "until March", "vendor folder")
	wantNo(t, listed, "Fridays")
	wantNo(t, s.Must("anchor", "sample"), pin)
	inData(s.Box, "trusted/"+key("project", s.Project), "trust.json")
	want(t, s.Must("anchor", "sample"), pin)
}

func TestNotesOfAProjectThatIsNoWorkspace(t *testing.T) {
	s := start(t, "claude-code")
	inData(s.Box, "projects/"+key("project", s.Project)+"/memory/durable-state.md", "durable.md")
	want(t, s.Must("anchor", "sample"), pin)
}

func TestState(t *testing.T) {
	s := start(t, "claude-code")
	s.Write("SESSION_STATE.md", sample(s.Box, "state.md"))
	want(t, s.Must("state", "show", "--json"), `"Drain the old queue"`, `"Stop the producer"`, `"active"`)
	want(t, s.SessionNamed("claude-code", "fresh").Fire(sandbox.Started, ""), "[Resume]", "Drain the old queue")
}

func TestDailyFile(t *testing.T) {
	s := start(t, "claude-code")
	s.Write(".ctxkeel.toml", "")
	s.Write("memory/"+today()+".md", sample(s.Box, "daily.md"))
	want(t, s.Must("compress", "--json", "sample"), `"written": false`, `"warning"`)
}

func TestHandoff(t *testing.T) {
	s := start(t, "claude-code")
	s.Write(".ctxkeel.toml", "")
	s.Write("memory/handoffs/"+today()+"T210607Z-handoff-af2bdbe1aa.md", sample(s.Box, "handoff.md"))
	want(t, s.SessionNamed("claude-code", "fresh").Fire(sandbox.Started, ""), "[Resume]", "Drain the old queue", "Stop the producer")
}

// The index outlives the transcripts that it was made from, so it cannot simply be built again.
func TestRecallIndex(t *testing.T) {
	t.Parallel()
	b := sandbox.New(t)
	frozen, err := os.ReadFile("testdata/v1/recall.sqlite")
	b.Check(err)
	index := filepath.Join(b.Data, "recall.sqlite")
	b.Write(index, string(frozen))
	conn, err := sqlite3.Open(index)
	b.Check(err)
	b.Check(conn.Exec("UPDATE source SET project = replace(project, '$ROOT', " + sqlite3.Quote(b.Root) + ")"))
	b.Check(conn.Close())
	want(t, b.Must("recall", "billing"), "service to the new queue")
}

func TestFaultLogAndReceipt(t *testing.T) {
	s := start(t, "claude-code")
	s.Write(filepath.Join(s.Home, ".claude/settings.json"), sample(s.Box, "claude-code.json"))
	inData(s.Box, "faults.jsonl", "faults.jsonl")
	inData(s.Box, "receipts/claude-code.json", "receipt.json")
	want(t, s.Run("doctor", "--json", "claude-code").Stdout, "the text is not JSON", "/opt/gone/ctxkeel, which is gone")
}
