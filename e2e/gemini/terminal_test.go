package gemini_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/gemini"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// Only the terminal records a refused request.
func TestStuckSessionIsRescued(t *testing.T) {
	r, h := scenario.Bare(t, gemini.New)
	h.Model().Limit(func(l *mock.Limits) { l.Tokens = 100_000 })
	h.Model().Queue(mock.Reply{Text: "on my way"}, h.ReadLogs(8, 60_000))
	term := r.Terminal("gemini --yolo --prompt-interactive '" + scenario.Task + "'")
	term.Await("on my way")
	term.Enter("read all the logs")
	term.Await("API Error")
	if last := h.Model().Requests().Of(mock.Main).Last(); !strings.Contains(last.Refusal, "token count") {
		t.Fatalf("refused for another reason: %s", last.Refusal)
	}
	r.Await("the diagnosis", func() bool { return r.Status().Stuck == "tokens" })

	h.Session = r.Status().ID
	var rescued struct{ ID, Path string }
	r.JSON(&rescued, "rescue", h.Session)
	if !h.Ask("hello?").Failed {
		t.Fatal("the original is not stuck")
	}
	h.Session = rescued.ID
	turn := h.Ask("where were we?")
	if turn.Failed {
		t.Fatalf("the copy is stuck too:\n%s", turn.Output)
	}
	scenario.Want(t, "the resumed request", turn.Requests.Last().Text, scenario.Task, "read all the logs")
}

func TestRescueRestoresATaskThatWasCompressedAway(t *testing.T) {
	testenv.BeforeRelease(t)
	r, h := scenario.Bare(t, gemini.New)
	h.Say(scenario.Task)
	h.Compact()
	if strings.Contains(h.Model().Requests().Of(mock.Main).Last().Text, scenario.Task) {
		t.Fatal("the task outlived the compression")
	}
	h.Model().Limit(func(l *mock.Limits) { l.Tokens = 100_000 })
	h.Model().Queue(h.ReadLogs(8, 60_000))
	term := r.Terminal("gemini --yolo --resume " + h.Session) // a prompt given here is sent before the history has loaded
	term.Await("Function Response")
	term.Enter("read all the logs")
	term.Await("token count")
	r.Await("the diagnosis", func() bool { return r.Status(h.Session).Stuck == "tokens" })

	var rescued struct{ ID string }
	r.JSON(&rescued, "rescue", h.Session)
	prompts := r.Status(h.Session).Counts.Prompts
	h.Session = rescued.ID
	scenario.Want(t, "the resumed request", h.Ask("where were we?").Requests.Last().Text, scenario.Ours, scenario.Task)
	if got := r.Status(h.Session).Counts.Prompts; got != prompts+1 {
		t.Errorf("the copy has %d prompts, want %d", got, prompts+1)
	}
}

func TestHandoffArrivesAndCompressSaves(t *testing.T) {
	r, h := scenario.Guarded(t, gemini.New, "")
	h.Say(scenario.Task + " " + scenario.RuleA)
	command := scenario.HandoffCommand(r, h.Session, "gemini-cli", "gemini --")
	h.Model().Queue(mock.Reply{Text: "carrying on", Tokens: warning})
	term := r.Terminal(command)
	term.Await("carrying on")
	scenario.Want(t, "the first request", h.Model().Requests().Of(mock.Main)[1].Text, scenario.Task, scenario.RuleA)
	term.Await("ctxkeel: Context is at the warning level") // the person is told

	h.Model().Queue(mock.Reply{Text: "noted that", Tokens: warning})
	term.Enter(scenario.RuleB)
	term.Await("noted that")
	term.Enter("/compress")
	term.Await("compressed")
	scenario.Want(t, "the notes", r.Notes("*.md"), "compaction level) -->", scenario.RuleB)

	h.Model().Queue(mock.Reply{Text: "still here"})
	term.Enter("go on with it")
	term.Await("still here")
	scenario.Want(t, "the next request", h.Model().Requests().Of(mock.Main).Last().LastUser, anchor, scenario.RuleB)
	var listed struct{ Sessions []rig.Status }
	r.JSON(&listed, "status")
	for _, status := range listed.Sessions {
		if want := (rig.Counts{Prompts: 3, Compactions: 1}); status.ID != h.Session && status.Counts != want || len(listed.Sessions) != 2 {
			t.Errorf("one of %d sessions has %+v, want %+v", len(listed.Sessions), status.Counts, want)
		}
	}
}

func TestACopyWithoutARefusedImageResumes(t *testing.T) {
	testenv.BeforeRelease(t)
	r, h := scenario.Bare(t, gemini.New)
	h.Model().Script(func(request mock.Request) (reply mock.Reply) {
		if len(request.Images) > 0 {
			reply.Error = &mock.Refusal{Status: http.StatusBadRequest, Message: "Unable to process input image."}
		}
		return reply
	})
	h.Model().Queue(mock.Use("read_file", map[string]any{"file_path": r.Write("shot.png", scenario.Noise(40))}))
	r.Terminal("gemini --yolo --prompt-interactive '" + scenario.Task + "'").Await("API Error")
	r.Await("the diagnosis", func() bool { return r.Status().Stuck == "image" })

	var rescued struct{ ID string }
	r.JSON(&rescued, "rescue", r.Status().ID)
	h.Session = rescued.ID
	turn := h.Ask("where were we?")
	if turn.Failed {
		t.Fatalf("the copy is stuck too:\n%s", turn.Output)
	}
	scenario.Want(t, "the resumed request", turn.Requests.Last().Text, scenario.Task, "moved out of the conversation")
}
