package eval_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/eval"
	"github.com/ctxkeel/ctxkeel/internal/host/claude"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func corpusReport(t *testing.T) eval.Report {
	corpus := testenv.Shared(t, "corpus")
	files, err := filepath.Glob(filepath.Join(corpus, "*", "*.jsonl.zst"))
	if err != nil {
		t.Fatal(err)
	}
	adapters := registry.All(hosttest.Env(t))
	var sessions []eval.Session
	for _, file := range files {
		for _, adapter := range adapters {
			if refs, _ := adapter.Sessions(t.Context(), file); len(refs) > 0 {
				sessions = append(sessions, eval.Session{Adapter: adapter, Ref: refs[0]})
				break
			}
		}
	}
	if len(sessions) != len(files) {
		t.Errorf("recognised %d of %d transcripts", len(sessions), len(files))
	}
	data, err := os.ReadFile(filepath.Join(corpus, "instructions.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	labels, err := eval.ParseLabels(data)
	if err != nil {
		t.Fatal(err)
	}
	report, err := eval.Run(t.Context(), sessions, eval.Options{Labels: labels})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestCorpus(t *testing.T) {
	report := corpusReport(t)
	var text strings.Builder
	if err := report.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + text.String())
	all := report.Overall
	within := func(t *testing.T, what string, got *float64, least, most float64) {
		t.Helper()
		if got == nil {
			t.Errorf("%s was not measured", what)
		} else if *got < least || *got > most {
			t.Errorf("%s = %.3f, want %v to %v", what, *got, least, most)
		}
	}

	t.Run("estimate", func(t *testing.T) {
		for _, scores := range append(report.Hosts, all) {
			within(t, scores.Host+": error on large steps", scores.Steps.Error, 0, 0.08)
		}
		within(t, "error after a compaction", all.AfterCompaction.Error, 0, 0.10)
	})
	t.Run("forecast", func(t *testing.T) {
		// Only Claude Code has enough compactions here for a median, and records which were automatic.
		i := slices.IndexFunc(report.Hosts, func(s eval.Scores) bool { return s.Host == claude.Name })
		for _, f := range report.Hosts[i].ToCompaction {
			within(t, "factor", f.Factor, 1, 1.4)
			within(t, "share in range", f.InRange, 0.75, 0.90)
		}
		// Across hosts the factor misses 1.4, so these hold the published figures.
		for _, f := range all.ToCompaction {
			within(t, "factor on all hosts", f.Factor, 1, min(1.5, *f.Baseline))
		}
		for _, f := range all.ToMark {
			within(t, "factor, to a mark", f.Factor, 1, min(1.55, *f.Baseline))
			within(t, "share in range, to a mark", f.InRange, 0.75, 0.90)
		}
	})
	t.Run("retention", func(t *testing.T) {
		for _, loss := range report.Lost {
			t.Logf("lost: %+v", loss)
		}
		if report.UnmatchedLabels > 0 {
			t.Errorf("%d labels name no session", report.UnmatchedLabels)
		}
		within(t, "share of files", new(float64(all.Files.Held)/float64(max(1, all.Files.Total))), 0.98, 1)
		within(t, "share of instructions", new(float64(all.Instructions.Held)/float64(max(1, all.Instructions.Total))), 0.90, 1)
	})
	t.Run("signals", func(t *testing.T) {
		for _, signal := range report.Signals {
			t.Logf("%s, call %d: %s: %s", signal.Path, signal.Call, signal.Kind, signal.Evidence)
		}
		within(t, "signals in 1,000 calls", all.AllSignals.PerThousand, 0, 2)
	})
}
