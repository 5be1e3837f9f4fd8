//go:build unix

package faults_test

import (
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func noise(size int) string {
	bytes := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bytes)
	return string(bytes)
}

func fileHosts() []string { return []string{"claude-code", "codex", "gemini-cli", "pi"} }

func TestATranscriptThatCannotBeRead(t *testing.T) {
	for name, fault := range map[string]struct {
		put func(path string) error
		// cached says that what was read before is still good.
		cached bool
	}{
		"missing":  {func(string) error { return nil }, true},
		"a folder": {func(path string) error { return os.Mkdir(path, 0o700) }, true},
		"a pipe":   {func(path string) error { return syscall.Mkfifo(path, 0o600) }, true},
		"a device": {func(path string) error { return os.Symlink("/dev/zero", path) }, true},
		"binary":   {func(path string) error { return os.WriteFile(path, []byte(noise(1<<20)), 0o600) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			hosts := oneOf(t, sandbox.Hosts())
			if name == "a pipe" || name == "binary" { // each host opens and reads its own
				hosts = sandbox.Hosts()
			}
			forHosts(t, hosts, func(t *testing.T, host string) {
				s := begin(t, host)
				whole := s.Read(s.Path)
				s.Check(os.Remove(s.Path))
				s.Check(fault.put(s.Path))
				for _, moment := range sandbox.Moments() {
					s.Fire(moment, "")
				}
				wantLogged(s.Box, host)
				if got := s.Run("status", s.Path); got.Code != 1 && name != "a folder" {
					t.Errorf("status gave %+v", got)
				}
				if fault.cached && !s.InDatabase() && host != "gemini-cli" { // the others have no hook that tells of a compaction and can answer
					s.Fire(sandbox.Compacting, "")
					wantAnchor(s, s.Fire(sandbox.Compacted, ""))
				}
				s.Check(os.RemoveAll(s.Path))
				s.Write(s.Path, whole)
				s.Compact()
				s.Prompt("Carry on.")
				s.Reply("I will.", 0)
				s.Fire(sandbox.Requesting, "")
				wantAnchor(s, compact(s))
			})
		})
	}
}

// eventually fires hooks until one gives the anchor. A busy machine may need several to get through a long transcript.
func eventually(s *sandbox.Session, tries int) (answer string) {
	s.T.Helper()
	answer = s.Fire(sandbox.Compacted, "")
	for hooks := 1; hooks < tries && !strings.Contains(answer, anchorMark); hooks++ {
		answer = s.Fire(sandbox.Requesting, "")
	}
	return answer
}

func TestOddLinesNeverStopARead(t *testing.T) {
	for name, line := range map[string]struct {
		add   func(*sandbox.Session)
		hosts []string
		calls float64
	}{
		"a result of 60 MB":  {func(s *sandbox.Session) { s.Shell("cat log", strings.Repeat("word ", 12<<20), false) }, oneOf(t, fileHosts()), 2},
		"ten million values": {func(s *sandbox.Session) { s.Append(`{"a":[` + strings.Repeat("0,", 10_000_000) + "0]}\n") }, oneOf(t, twoHosts()), 1},
		"deep nesting":       {func(s *sandbox.Session) { s.Append(strings.Repeat(`{"a":[`, 200_000) + "\n") }, fileHosts(), 1},
		"torn":               {func(s *sandbox.Session) { s.Append(`{"type":"user","mess` + "\n\x00\x00\x00\n") }, fileHosts(), 1},
		"past the limit": {func(s *sandbox.Session) {
			s.Check(os.Truncate(s.Path, 300<<20))
			s.Append("\n")
		}, []string{"claude-code"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "past the limit" {
				testenv.BeforeRelease(t)
			}
			for _, host := range line.hosts { // one at a time, since they race the deadline
				s := begin(t, host)
				underLimit(s.Box, memoryCap)
				line.add(s)
				s.Compact()
				answer := eventually(s, 3)
				wantAnchor(s, answer)
				if counts := figures(s)["counts"].(map[string]any); counts["compactions"] != 1.0 || counts["tool_calls"] != line.calls {
					t.Errorf("%s: counts = %v", host, counts)
				}
				if line.calls == 1 && report(s)["skipped"].(map[string]any)["damaged"] == nil {
					t.Errorf("%s: status skipped %v", host, report(s)["skipped"])
				}
				if line.calls == 1 {
					wantLogged(s.Box, host)
				}
			}
		})
	}
}

func TestATranscriptRewrittenWhileItIsRead(t *testing.T) {
	forHosts(t, fileHosts(), func(t *testing.T, host string) {
		s := begin(t, host)
		for range 150 {
			s.Shell("make", "#output#"+strings.Repeat("a line\n", 100), false)
		}
		template := s.Read(s.Path)
		var (
			writer sync.WaitGroup
			done   atomic.Bool
		)
		writer.Go(func() {
			for i := 0; !done.Load(); i++ {
				_ = os.WriteFile(s.Path, []byte(strings.ReplaceAll(template, "#output#", strings.Repeat("ab ", i%997))), 0o644)
			}
		})
		for range 15 {
			s.Fire(sandbox.Stopped, "")
		}
		done.Store(true)
		writer.Wait()
		got := figures(s)
		s.Check(os.RemoveAll(s.Cache))
		if diff := cmp.Diff(figures(s), got); diff != "" {
			t.Errorf("-one read +the hooks' reads:\n%s", diff)
		}
		wantAnchor(s, compact(s))
	})
}
