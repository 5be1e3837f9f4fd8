package opencode_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/opencode"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// The copy for large results is resumed in TestRescue.
func TestCopiesWithoutAPictureOrReasoningResume(t *testing.T) {
	testenv.BeforeRelease(t)
	inBoth(t, func(t *testing.T, r *rig.Rig, h *opencode.Host) {
		refuse := func(message string, holds func(mock.Request) bool) {
			h.Model().Script(func(request mock.Request) (reply mock.Reply) {
				if holds(request) {
					reply.Error = &mock.Refusal{Status: http.StatusBadRequest, Message: message}
				}
				return reply
			})
		}
		resume := func(cause string) {
			t.Helper()
			if log := h.Model().During(func() { h.Say("hello?") }); len(log.Refused()) == 0 {
				t.Fatalf("%s: the session is not stuck", cause)
			}
			h.Restart()
			var rescued struct{ ID, Command, Method string }
			if r.JSON(&rescued, "rescue", h.Session()); rescued.Method != "copy" {
				t.Fatalf("%s: rescued %+v", cause, rescued)
			}
			importing, _, _ := strings.Cut(rescued.Command, " && opencode --session")
			r.Must("sh", "-c", h.Command(importing))
			if h.Open(rescued.ID); r.Status(rescued.ID).Stuck != "" {
				t.Errorf("%s: the copy is shown as stuck", cause)
			}
			log := h.Model().During(func() { h.Say("where were we?") }).Of(mock.Main)
			if scenario.Want(t, cause, log.Last().Text, scenario.Task, "look at it", "where were we?"); len(log.Refused()) > 0 {
				t.Fatalf("%s: the copy is stuck too", cause)
			}
		}

		h.Say(scenario.Task)
		refuse("Unable to process input image.", func(request mock.Request) bool { return len(request.Images) > 0 })
		h.Model().Queue(h.Read(r.Write("shot.png", scenario.Noise(40))))
		h.Say("look at it")
		resume("a picture")

		step := scenario.Bash("true", 0)
		step.Text = "THOUGHT"
		h.Model().Queue(step)
		h.Say("think it over")
		h.Restart()
		signThought(t, r, h)
		refuse("messages.1.content.0: Invalid `signature` in `thinking` block", func(request mock.Request) bool { return bytes.Contains(request.Body, []byte("BADSIG")) })
		resume("reasoning")
	})
}

// signThought turns a reply's text into reasoning, which the mock cannot send.
func signThought(t *testing.T, r *rig.Rig, h *opencode.Host) {
	t.Helper()
	table, signature := "part", `"metadata":{"anthropic":{"signature":"BADSIG"}}`
	if h.V2 {
		table, signature = "session_message", `"native":{"signature":"BADSIG"}`
	}
	db, err := sqlite3.Open(r.InHome(".local/share/opencode/opencode.db"))
	testenv.Check(t, err)
	defer db.Close()
	const update = `UPDATE %s SET data = replace(data, '"type":"text","text":"THOUGHT"', '"type":"reasoning","text":"hm",%s')`
	testenv.Check(t, db.Exec(fmt.Sprintf(update, table, signature)))
}
