package claude_test

import (
	"os"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestSecondInitChangesNothing(t *testing.T) {
	r, h := guarded(t, "")
	h.Say(scenario.Task)
	h.Close()
	before := r.Snapshot(h.Settings()...)
	h.Install()
	if diff := before.Diff(r.Snapshot(h.Settings()...)); diff != "" {
		t.Errorf("settings changed:\n%s", diff)
	}
}

func TestHostWorksWithTheBinaryGone(t *testing.T) {
	r, h := guarded(t, `mode = "strict"`)
	if err := os.Remove(r.Bin); err != nil {
		t.Fatal(err)
	}
	if ran, result := runs(t, r, h, "made"); !ran {
		t.Errorf("the call did not run: %s", result.Text)
	}
	if len(h.Ask("/compact").Requests.Of(mock.Summary)) != 1 {
		t.Error("the host did not compact")
	}
}

func TestHostWorksWithBrokenSettings(t *testing.T) {
	r, h := guarded(t, "")
	r.Configure(`mode = "strickt"`)
	if ran, result := runs(t, r, h, "made"); !ran {
		t.Errorf("the call did not run: %s", result.Text)
	}
	hookRecords(r, h)
	doctor := r.Run(r.Bin, "doctor")
	if doctor.Code != 1 {
		t.Errorf("doctor exited with %d", doctor.Code)
	}
	wantAll(t, "doctor's report", doctor.Stdout+doctor.Stderr, "config.toml", "strickt")
}

func TestCommandKnowsTheSessionItRunsIn(t *testing.T) {
	_, h := guarded(t, "")
	h.Say(scenario.Task)
	first := h.Session
	h.Start()
	h.Say("Rename the billing package.")
	h.Resume(first)
	wantAll(t, "the anchor", use(t, h, "Bash", object{"command": "ctxkeel anchor"}).Text, scenario.Task)
}
