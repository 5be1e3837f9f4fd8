package web

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMetrics(t *testing.T) {
	s := newSite(t)
	full := s.invent(1, "Tune the lamp", 60_000).Compact("Tuning.").Say("Tuned.", 172_000)
	s.invent(2, "Paint the wall", 30_000).Jam()
	content, err := os.ReadFile(full.Path)
	testenv.Check(s.t, errors.Join(err, os.WriteFile(strings.TrimSuffix(full.Path, ".jsonl")+"-copy.jsonl", content, 0o600)))
	s.start()
	of := `{host="claude-code",session="` + full.ID + `"} `
	body := s.await("/metrics",
		"ctxkeel_session_tokens"+of+"172000\n", "ctxkeel_session_window_tokens"+of+"200000\n", "ctxkeel_session_level"+of+"2\n",
		"ctxkeel_session_compactions_total"+of+"1\n", "ctxkeel_session_guard_actions_total"+of+"0\n", "ctxkeel_session_stuck"+of+"0\n",
		`ctxkeel_stuck_sessions{host="claude-code",cause="bytes"} 1`, `ctxkeel_stuck_sessions{host="pi",cause="bytes"} 0`)
	if n := strings.Count(body, "ctxkeel_session_tokens"+of); n != 1 {
		t.Errorf("a copied transcript gives %d series", n)
	}
}

func TestLabelsAreBoundedAndHoldNoText(t *testing.T) {
	s := newSite(t)
	for n := range mostLabelled + 5 {
		s.invent(n, "private words", 30_000)
	}
	named := fleettest.Numbered(t, s.m.Env.Home, s.project, 999)
	named.Path, named.ID, named.Log.ID = strings.Replace(named.Path, named.ID, "private-name", 1), "private-name", "private-name"
	named.Prompt("private words").Say("Done.", 30_000).Jam()
	s.m.Log("private-host", "hook", errors.New("private cause"))
	s.start()
	body := s.await("/metrics", `ctxkeel_sessions{host="claude-code",level="ok"} 106`, label(named.ID)+`"} 1`+"\n", "ctxkeel_other_failures_total 1")
	if n := strings.Count(body, "ctxkeel_session_level{"); n != mostLabelled || strings.Contains(body, "private") {
		t.Errorf("%d sessions have series:\n%s", n, body)
	}
	s.await("/api/sessions/claude-code/"+label(named.ID), `"id":"private-name"`)
}

func TestFailuresOutliveTheirLog(t *testing.T) {
	s := newSite(t)
	s.m.Log("codex", "Stop", errors.New("disk full"))
	s.start()
	s.await("/metrics", `ctxkeel_hook_failures_total{host="codex"} 1`+"\n")
	s.await("/metrics", `ctxkeel_hook_failures_total{host="codex"} 1`+"\n")
	testenv.Check(s.t, os.Remove(s.m.Store.FaultLog()))
	s.m.Log("codex", "Stop", errors.New("disk full"))
	s.await("/metrics", `ctxkeel_hook_failures_total{host="codex"} 2`+"\n")
}
