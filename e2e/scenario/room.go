package scenario

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

// RefuseSummaries is the script of a model that answers all but a request to summarise.
func RefuseSummaries(request mock.Request) mock.Reply {
	if request.Kind != mock.Summary {
		return mock.Reply{}
	}
	return mock.Reply{Error: &mock.Refusal{Status: http.StatusBadRequest, Message: "this route does not summarise"}}
}

// A Reading is a session that reads one log after another, three to a turn.
type Reading struct {
	Rig    *rig.Rig
	Driver Driver
	// Read is the reply that reads a file.
	Read func(path string) mock.Reply

	Prompts []string
	Logs    int
}

// LogSize is the bytes of each log that a [Reading] reads.
const LogSize = 45_000

// Until types the task and rules if it has not, and goes on until so many tokens have been read.
func (s *Reading) Until(t *testing.T, tokens int) {
	t.Helper()
	if s.Prompts == nil {
		for _, prompt := range []string{Task, RuleA, RuleB} {
			s.Say(t, prompt)
		}
	}
	for s.Logs*LogSize/mock.BytesPerToken < tokens {
		for range 3 {
			name := fmt.Sprintf("volume-%02d", s.Logs)
			s.Driver.Model().Queue(s.Read(s.Rig.Write("logs/"+name+".txt", Filler(name, LogSize))))
			s.Logs++
		}
		s.Say(t, fmt.Sprintf("go on, up to volume %d", s.Logs))
	}
}

// Say takes one turn, which must end in an answer, and gives its last request.
func (s *Reading) Say(t *testing.T, prompt string) mock.Request {
	t.Helper()
	s.Prompts = append(s.Prompts, prompt)
	last := s.Driver.Model().During(func() { s.Driver.Say(prompt) }).Of(mock.Main).Last()
	if last.Number == 0 || last.Refused() || len(last.Reply.Calls) > 0 {
		t.Fatalf("the turn %q failed", prompt)
	}
	return last
}

// WantCounted checks that rewriting the context has counted nothing twice.
func (s *Reading) WantCounted(t *testing.T, status rig.Status) {
	t.Helper()
	last := s.Driver.Model().Requests().Of(mock.Main).Last()
	counts, measured := status.Counts, last.Tokens+last.Reply.OutputTokens()
	if counts.Prompts != len(s.Prompts) || counts.ToolCalls != s.Logs || counts.Compactions == 0 || status.Stuck != "" || status.Context.Measured != measured {
		t.Errorf("status = %+v, want %d prompts, %d calls, a compaction and %d tokens", status, len(s.Prompts), s.Logs, measured)
	}
	if bytes := status.Request.Bytes; bytes < last.Bytes*3/4 || bytes > last.Bytes*5/4 {
		t.Errorf("the request is put at %d bytes, and was %d", bytes, last.Bytes)
	}
}

// FirstPointer gives the call id in a request's first pointer.
func FirstPointer(t *testing.T, request mock.Request) string {
	t.Helper()
	found := regexp.MustCompile(`ctxkeel_recall \{"call":"([^"]+)"\} opens it`).FindStringSubmatch(request.Text)
	if found == nil {
		t.Fatal("the request holds no pointer")
	}
	return found[1]
}
