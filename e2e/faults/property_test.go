//go:build unix

package faults_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// seeds is few enough for every run. A release tries more.
func seeds() int {
	if testenv.Releasing() {
		return 10
	}
	return 1
}

// An outcome is what a session showed and was given, step by step.
type outcome struct {
	Figures   []map[string]any
	Answers   []string
	Summaries int
}

// live plays a random session, and calls between before each hook and report.
func live(t *testing.T, host string, seed int, between func(*sandbox.Session)) (got outcome) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(seed), uint64(len(host))))
	s := sandbox.New(t).Session(host)
	s.Configure("window = 200000")
	folder := regexp.MustCompile(regexp.QuoteMeta(s.Root) + `[^ ]*/`)
	fire := func(moment sandbox.Moment, text string) {
		between(s)
		got.Answers = append(got.Answers, folder.ReplaceAllString(s.Fire(moment, text), "FOLDER"))
	}
	work(s)
	tokens := 20_000
	for step := range 12 {
		switch prompt := fmt.Sprint("Now do part ", step, "."); {
		case tokens > 160_000 || step == 8:
			fire(sandbox.Compacting, "")
			s.Compact()
			fire(sandbox.Compacted, "")
			tokens = 20_000
			fallthrough
		case random.IntN(3) == 0:
			fire(sandbox.Prompted, prompt)
			s.Prompt(prompt)
		default:
			s.Shell(fmt.Sprint("make part", random.IntN(2)), strings.Repeat("output\n", random.IntN(500)), random.IntN(2) == 0)
		}
		tokens += 15_000 + random.IntN(20_000)
		s.Reply("Done.", tokens)
		if fire(sandbox.Stopped, ""); step%4 == 3 {
			between(s)
			got.Figures = append(got.Figures, figures(s))
		}
	}
	if got.Summaries = summaries(s.Box, ""); got.Summaries < 2 || !strings.Contains(strings.Join(got.Answers, ""), anchorMark) {
		t.Fatalf("too little happened to prove anything: %+v", got)
	}
	return got
}

func TestDeletingTheCacheChangesNothing(t *testing.T) {
	forHosts(t, sandbox.Hosts(), func(t *testing.T, host string) {
		for seed := range seeds() {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			kept := live(t, host, seed, func(*sandbox.Session) {})
			deleted := live(t, host, seed, func(s *sandbox.Session) {
				if random.IntN(3) > 0 {
					s.Check(os.RemoveAll(s.Cache))
				}
			})
			if diff := cmp.Diff(kept, deleted); diff != "" {
				t.Errorf("seed %d (-kept +deleted):\n%s", seed, diff)
			}
		}
	})
}

func TestHooksOverAnyPiecesEqualOneRead(t *testing.T) {
	for host, recordings := range map[string][]string{
		"claude-code": {"claude/testdata/auto-compact", "claude/testdata/rewind", "claude/testdata/parallel-tools", "claude/testdata/token-overflow"},
		"codex":       {"codex/testdata/legacy-mode", "codex/testdata/codemode"},
		"gemini-cli":  {"gemini/testdata/tools", "gemini/testdata/plain-resumed"},
		"pi":          {"pi/testdata/v0.73-compaction", "pi/testdata/v1.10-overflow"},
	} {
		for _, recording := range recordings {
			t.Run(recording, func(t *testing.T) {
				t.Parallel()
				recorded, err := os.ReadFile(filepath.Join("../../internal/host", recording+".jsonl"))
				testenv.Check(t, err)
				for seed := range seeds() {
					inPieces(t, host, string(recorded), rand.New(rand.NewPCG(uint64(seed), 2)))
				}
			})
		}
	}
}

func inPieces(t *testing.T, host, recorded string, random *rand.Rand) {
	t.Helper()
	s := sandbox.New(t).Session(host)
	recorded = strings.ReplaceAll(recorded, "/home/user", s.Root)
	s.Write(s.Path, recorded)
	s.ID = strings.Trim(sandbox.JSON(report(s)["id"]), `"`)
	s.Check(os.RemoveAll(s.Cache))
	s.Fire(sandbox.Stopped, "")
	whole := figures(s)

	s.Check(os.RemoveAll(s.Cache))
	s.Check(os.RemoveAll(s.Data))
	s.Write(s.Path, "")
	for rest := recorded; rest != ""; {
		cut := min(len(rest), 1+random.IntN(len(recorded)/6))
		if end := strings.IndexByte(rest[cut:], '\n'); end >= 0 && random.IntN(2) == 0 {
			cut += end + random.IntN(2) // just before a line's end, or just after
		}
		s.Append(rest[:cut])
		rest = rest[cut:]
		s.Fire(sandbox.Stopped, "")
	}
	if diff := cmp.Diff(whole, figures(s)); diff != "" || s.Faults() != "" {
		t.Errorf("-one read +pieces:\n%s\nfaults: %s", diff, s.Faults())
	}
	if found := snapshots(s.Box); len(found) != 1 {
		t.Errorf("the hooks and status did not share one snapshot: %q", found)
	}
}
