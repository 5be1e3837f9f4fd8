package gemini_test

import (
	"net/http"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/gemini"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestACopyWithoutARefusedImageResumes(t *testing.T) {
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
