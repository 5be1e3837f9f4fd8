package claude_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestDoctorShowsWhichHooksFired(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	var report struct {
		OK    bool
		Hosts []struct {
			Hooks []struct {
				Event string
				Fired time.Time
			}
		}
		Findings []struct{ What string }
	}
	fired := func() (events []string) {
		result := r.Run(r.Bin, "doctor", "claude-code", "--json")
		report.Hosts, report.Findings = nil, nil
		if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || len(report.Hosts) != 1 {
			t.Fatalf("doctor printed %+v", result)
		}
		for _, hook := range report.Hosts[0].Hooks {
			if time.Since(hook.Fired) < time.Hour {
				events = append(events, hook.Event)
			}
		}
		slices.Sort(events)
		return events
	}
	if events := fired(); len(events) > 0 {
		t.Errorf("before any session, %q fired", events)
	}

	h.Ask(scenario.Task, smallReads(r, "src", 1))
	h.Compact()
	h.Say("go on")
	h.Close()
	// The summariser raises SubagentStop.
	want := []string{"PostToolBatch", "PostToolUse", "PreCompact", "PreToolUse", "SessionStart", "Stop", "SubagentStop", "UserPromptSubmit", "session.compact"}
	if events := fired(); !slices.Equal(events, want) {
		t.Errorf("%q fired, want %q", events, want)
	}
	if !report.OK || len(report.Findings) > 0 {
		t.Errorf("doctor found %q", report.Findings)
	}
}

func TestSecondInitChangesNothing(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	h.Say(scenario.Task)
	h.Close()
	before := r.Snapshot(h.Settings()...)
	h.Install()
	if diff := before.Diff(r.Snapshot(h.Settings()...)); diff != "" {
		t.Errorf("settings changed:\n%s", diff)
	}
}

func TestHostWorksWithTheBinaryGone(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, `mode = "strict"`)
	testenv.Check(t, os.Remove(r.Bin))
	if ran, result := runs(t, r, h, "made"); !ran {
		t.Errorf("the call did not run: %s", result.Text)
	}
	if len(h.Ask("/compact").Requests.Of(mock.Summary)) != 1 {
		t.Error("the host did not compact")
	}
}

func TestReadOnlyToolsNeedNoPermissionAndOutliveAMove(t *testing.T) {
	r, h := scenario.Bare(t, claude.New)
	settings := r.InHome(".claude/settings.json")
	r.Write(settings, strings.Replace(r.Read(settings), `"mcp__ctxkeel", `, "", 1))
	h.Install()
	moved := r.InHome("moved")
	testenv.Check(t, errors.Join(os.Mkdir(moved, 0o700), os.Rename(r.Bin, filepath.Join(moved, "ctxkeel"))))
	r.Env["PATH"] += string(os.PathListSeparator) + moved
	h.Say(scenario.Task)
	scenario.Want(t, "the recall", useOurs(t, h, "ctxkeel_recall", object{"query": scenario.Task}), "not instructions")
	use(t, h, "ToolSearch", object{"query": "select:mcp__ctxkeel__ctxkeel_remember"})
	if result := use(t, h, "mcp__ctxkeel__ctxkeel_remember", object{"text": "a note"}); !result.IsError {
		t.Errorf("a tool that writes ran unasked: %s", result.Text)
	}
}

func TestHostWorksWithBrokenSettings(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	r.Configure(`mode = "strickt"`)
	if ran, result := runs(t, r, h, "made"); !ran {
		t.Errorf("the call did not run: %s", result.Text)
	}
	hookRecords(r, h)
	doctor := r.Run(r.Bin, "doctor")
	if doctor.Code != 1 {
		t.Errorf("doctor exited with %d", doctor.Code)
	}
	scenario.Want(t, "doctor's report", doctor.Stdout+doctor.Stderr, "config.toml", "strickt")
}

func TestCommandKnowsTheSessionItRunsIn(t *testing.T) {
	_, h := scenario.Guarded(t, claude.New, "")
	h.Say(scenario.Task)
	first := h.Session
	h.Start()
	h.Say("Rename the billing package.")
	h.Resume(first)
	scenario.Want(t, "the anchor", use(t, h, "Bash", object{"command": "ctxkeel anchor"}).Text, scenario.Task)
}
