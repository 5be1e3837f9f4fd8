//go:build unix

package faults_test

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
)

func TestBadInputIsLoggedAndAnsweredWithNothing(t *testing.T) {
	inputs := map[string]string{
		"empty":          "",
		"not JSON":       "my own words",
		"binary":         "\x00\xff\xfe{\x00",
		"cut short":      `{"prompt":"my own words`,
		"null":           "null",
		"a list":         "[1]",
		"no fields":      "{}",
		"wrong types":    `{"session_id":5,"transcript_path":[],"hook_event_name":{},"version":1,"moment":7}`,
		"nested lists":   strings.Repeat("[", 400_000),
		"nested objects": strings.Repeat(`{"a":`, 100_000) + "1" + strings.Repeat("}", 100_000),
	}
	forHosts(t, sandbox.Hosts(), func(t *testing.T, host string) {
		b := sandbox.New(t)
		for name, input := range inputs {
			before := b.Faults()
			if answer := b.Hook(host, input); answer != "" || b.Faults() == before {
				t.Errorf("%s: answered %q, logged %t", name, answer, b.Faults() != before)
			}
			b.Harmless(b.Exec(strings.NewReader(input), nil, b.Argv("statusline")...))
		}
		if wantLogged(b, host); strings.Contains(b.Faults(), "my own words") {
			t.Errorf("the log quotes the input:\n%s", b.Faults())
		}
	})
}

func TestEveryFieldMayHaveTheWrongType(t *testing.T) {
	forHosts(t, sandbox.Hosts(), func(t *testing.T, host string) {
		s := begin(t, host)
		wrong := []any{nil, -1, []any{nil, map[string]any{}}, map[string]any{"": nil}, "\x00"}
		for m, moment := range []sandbox.Moment{sandbox.Started, sandbox.Prompted, sandbox.Calling, sandbox.Returned} {
			for k, key := range slices.Sorted(maps.Keys(s.Fields(moment, ""))) {
				for _, turn := range []int{m + k, m + k + 2} {
					fields := s.Fields(moment, "")
					fields[key] = wrong[turn%len(wrong)]
					s.Hook(host, sandbox.JSON(fields))
				}
			}
		}
		wantLogged(s.Box, host)
		wantAnchor(s, compact(s))
	})
}

// repeated reads as a text over and over.
type repeated string

func (r repeated) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(r), max(1, len(p)/len(r)))), nil
}

func TestInputPastTheLimitsIsRefusedUnderAMemoryCap(t *testing.T) {
	forOneHost(t, sandbox.Hosts(), func(t *testing.T, host string) {
		b := sandbox.New(t)
		underLimit(b, memoryCap)
		crowded := `{"version":1,"images":[` + strings.Repeat("{},", 10_000_000) + `{}]}`
		b.Hook(host, crowded)
		wantLogged(b, "more than 500000 values")
	})
	t.Run("endless", func(t *testing.T) {
		b := sandbox.New(t)
		underLimit(b, memoryCap)
		b.Harmless(b.Exec(io.MultiReader(strings.NewReader(`{"prompt":"`), repeated("a")), nil, b.Argv("hook", "claude-code")...))
		if log := b.Faults(); !strings.Contains(log, "is above") && !strings.Contains(log, "deadline") {
			t.Errorf("the log holds %q", log)
		}
	})
}

func TestInputThatIsNeverClosed(t *testing.T) {
	t.Parallel()
	b := sandbox.New(t)
	in, open, err := os.Pipe()
	b.Check(err)
	defer in.Close()
	defer open.Close()
	_, err = open.WriteString(`{"session_id":`)
	b.Check(err)
	b.Harmless(b.Exec(in, nil, b.Argv("hook", "claude-code")...))
	wantLogged(b, "deadline")
}

func TestUnknownHostsAndFlags(t *testing.T) {
	t.Parallel()
	s := begin(t, "claude-code")
	for cause, args := range map[string][]string{
		"no host":       {"hook"},
		`\"cursor\"`:    {"hook", "cursor"},
		`\"--verbose\"`: {"hook", "--verbose", "claude-code"},
		`\"../../x\"`:   {"hook", "../../x"},
	} {
		s.Harmless(s.Exec(strings.NewReader(s.Payload(sandbox.Stopped, "")), nil, s.Argv(args...)...))
		wantLogged(s.Box, cause)
	}
	if line := s.Exec(strings.NewReader(s.Payload(sandbox.Stopped, "")), nil, s.Argv("statusline", "--wrap")...); line.Code != 0 || !strings.Contains(line.Stdout, "%") {
		t.Errorf("the status line gave %+v", line)
	}
	s.Compact()
	wantAnchor(s, s.Harmless(s.Exec(strings.NewReader(s.Payload(sandbox.Compacted, "")), nil, s.Argv("hook", "claude-code", "--from-a-later-release")...)))
}

func TestOutputThatIsClosed(t *testing.T) {
	forOneHost(t, sandbox.Hosts(), func(t *testing.T, host string) {
		s := begin(t, host)
		s.Compact()
		gone, out, err := os.Pipe()
		s.Check(err)
		defer out.Close()
		gone.Close()
		s.Harmless(s.Exec(strings.NewReader(s.Payload(sandbox.Compacted, "")), out, s.Argv("hook", host)...))
		wantLogged(s.Box, syscall.EPIPE.Error())
	})
}

func TestASessionIDThatIsAPath(t *testing.T) {
	forHosts(t, sandbox.Hosts(), func(t *testing.T, host string) {
		s := sandbox.New(t).Session(host)
		s.Configure("window = 200000")
		work(s)
		s.Reply("Nearly full.", 196_000) // lockdown, which writes the most files
		before := s.Files(s.Root)
		for _, s.ID = range []string{"../../../../../../escaped", filepath.Join(s.Root, "escaped"), "..", "a\n--> b\x00", strings.Repeat("long/", 2000)} {
			s.Fire(sandbox.Compacting, "")
			s.Fire(sandbox.Stopped, "")
		}
		after := s.Files(s.Root)
		maps.DeleteFunc(after, func(path, _ string) bool {
			ours := strings.HasPrefix(path, s.Data) || strings.HasPrefix(path, s.Cache) || strings.HasPrefix(path, s.Project+"/")
			return ours && filepath.Base(path) != "escaped"
		})
		if diff := cmp.Diff(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))); diff != "" || s.Faults() != "" {
			t.Errorf("files outside our folders:\n%s\nfaults: %s", diff, s.Faults())
		}
	})
}

// The runtime ends with 2 when it cannot get memory, and nothing within the program can prevent that.
func TestTheInstalledLineAbsorbsACrash(t *testing.T) {
	for host, settings := range map[string]string{"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini-cli": ".gemini/settings.json"} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			s := begin(t, host)
			s.Must("init", "--yes", host)
			line := s.HookLine(settings)
			huge := s.Payload(sandbox.Prompted, strings.Repeat("a", 60<<20))
			const tight = "ulimit -d 120000; "
			if bare := s.Exec(strings.NewReader(huge), nil, sandbox.Program("sh"), "-c", tight+`exec "$0" hook `+host, sandbox.Binary()); bare.Code != 2 {
				t.Skipf("a memory cap makes no crash here: exit %d", bare.Code)
			}
			if got := s.Exec(strings.NewReader(huge), nil, sandbox.Program("sh"), "-c", tight+line); got.Code != 0 || got.Stdout != "" {
				t.Errorf("exit %d, output %q", got.Code, got.Stdout)
			}
			if trace := s.Read(filepath.Join(s.Data, "crashes.log")); !strings.Contains(trace, "goroutine") {
				t.Errorf("the crash left no trace: %q", trace)
			}
			missing := strings.ReplaceAll(line, sandbox.Binary(), filepath.Join(s.Root, "gone"))
			if got := s.Exec(nil, nil, sandbox.Program("sh"), "-c", missing); got.Code != 1 {
				t.Errorf("a missing binary gave exit %d, want 1, which hosts show and do not block on", got.Code)
			}
		})
	}
}
