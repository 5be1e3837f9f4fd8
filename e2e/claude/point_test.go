package claude_test

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestTheHostsOwnCompactionPointIsFollowed(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	const rule = "Never edit the generated client by hand."
	r.Write("AGENTS.md", "- "+rule+"\n")
	r.Env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = "8000"
	compactsAt := func(point int) {
		t.Helper()
		if below := h.Ask("go on", mock.Reply{Tokens: point - 4000}); r.Status(h.Session).Context.CompactsAt != point {
			t.Fatalf("status = %+v, want it to compact at %d\n%s", r.Status(h.Session).Context, point, below.Output)
		}
		if early := h.Ask("go on", mock.Reply{Tokens: point + 1000}); len(early.Requests.Of(mock.Summary)) > 0 {
			t.Fatal("the host compacted below that point")
		}
		after := h.Ask("and then?")
		if len(after.Requests.Of(mock.Summary)) == 0 {
			t.Fatal("the host did not compact there")
		}
		scenario.Want(t, "the request after it", lastRequest(t, after).Text, "[State Anchor]", "AGENTS.md:1")
	}

	// No file or variable shows a flag.
	h.Start("--autocompact", "150k")
	h.Say(scenario.Task)
	compactsAt(129_000)
	h.Say("/autocompact 120k")
	compactsAt(99_000)
}
