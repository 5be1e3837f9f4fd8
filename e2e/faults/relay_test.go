//go:build unix

package faults_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
)

// startRelay runs a relay until the test ends. ask gives its answer to a payload, or false if it has ended.
func startRelay(s *sandbox.Session, argv ...string) (ask func(payload string) (string, bool)) {
	s.T.Helper()
	in, questions, err := os.Pipe()
	s.Check(err)
	answers, out := io.Pipe()
	ended := make(chan sandbox.Result)
	go func() {
		result := s.Exec(in, out, append(argv, "relay", s.Host)...)
		in.Close()
		out.Close()
		ended <- result
	}()
	s.T.Cleanup(func() {
		questions.Close()
		s.Harmless(<-ended)
	})
	lines := bufio.NewReader(answers)
	return func(payload string) (string, bool) {
		_, _ = io.WriteString(questions, payload+"\n") // one that has ended shows below
		answer, err := lines.ReadString('\n')
		return strings.TrimSuffix(answer, "\n"), err == nil
	}
}

func TestOneRelayServesAWholeSession(t *testing.T) {
	forHosts(t, []string{"openclaw", "opencode", "pi"}, func(t *testing.T, host string) {
		s := begin(t, host)
		underLimit(s.Box, "-n 32") // a file left open by each hook would soon show
		ask := startRelay(s, s.Argv()...)
		wantSilence := func(payload string) {
			t.Helper()
			if answer, running := ask(payload); answer != "" || !running {
				t.Fatalf("answered %q to %.80q; running: %t", answer, payload, running)
			}
		}
		for range 40 {
			wantSilence(s.Payload(sandbox.Returned, "ok"))
		}
		if faults := s.Faults(); faults != "" {
			t.Fatal(faults)
		}
		for _, bad := range []string{"", "not JSON", `{"version":1,"moment":7}`, strings.Repeat("[", 400_000)} {
			wantSilence(bad)
		}

		ask(s.Payload(sandbox.Compacting, ""))
		s.Compact()
		anchor, _ := ask(s.Payload(sandbox.Compacted, ""))
		wantAnchor(s, anchor)

		s.Configure(`mode = "observe"`)
		work(s)
		wantSilence(s.Payload(sandbox.Compacting, ""))
		s.Compact()
		wantSilence(s.Payload(sandbox.Compacted, ""))
	})
}

func TestARelayMakesWayForANewBinary(t *testing.T) {
	t.Parallel()
	s := begin(t, "pi")
	installed := filepath.Join(s.Root, "ctxkeel")
	install := func() {
		s.Harmless(s.Exec(nil, nil, sandbox.Program("cp"), sandbox.Binary(), installed+".new"))
		s.Check(os.Rename(installed+".new", installed))
	}
	install()
	ask := startRelay(s, installed)
	if _, running := ask(s.Payload(sandbox.Compacting, "")); !running {
		t.Fatal("the relay did not answer")
	}
	install()
	s.Compact()
	if answer, running := ask(s.Payload(sandbox.Compacted, "")); running {
		t.Fatalf("the old binary answered %q", answer)
	}
	anchor, _ := startRelay(s, installed)(s.Payload(sandbox.Compacted, ""))
	wantAnchor(s, anchor)
}

func TestARelayRefusesAnEndlessLineUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	b := sandbox.New(t)
	underLimit(b, memoryCap)
	got := b.Exec(repeated("a"), nil, b.Argv("relay", "pi")...)
	got.Took = got.CPU // a relay waits for its input without a deadline, so the rest is the machine's load
	b.Harmless(got)
	wantLogged(b, "is above")
}
