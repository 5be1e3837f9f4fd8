package scenario

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

// Thought is the text of a reply that stands in for reasoning, which the mock cannot send.
const Thought = "THOUGHT-MARK"

// Patient is a host whose session is to be made stuck and rescued.
type Patient struct {
	Driver
	// Read and View give a call that reads a text file and a picture.
	Read, View func(path string) mock.Reply
	// Leave ends the host, and gives the transcript's path.
	Leave func() string
	// Open resumes a session.
	Open func(id, path string)
	// Reasoning matches the record of [Thought], and Signed is what makes it reasoning with the signature "BADSIG".
	Reasoning, Signed string
}

// A poison is something in a session for which a provider refuses every request.
type poison struct {
	name    string
	refusal mock.Refusal
	stuck   string
	// plant changes the transcript, for what neither the mock nor a tool can put there.
	plant func(p Patient, line string) string
	in    func(mock.Request) bool
	// mendable says that a host may mend its requests by itself.
	mendable bool
}

const (
	poisonedCall = "call_poisoned"
	resultMark   = "RESULT-MARK"
)

func poisons() []poison {
	invalid := func(message string) mock.Refusal {
		return mock.Refusal{Status: http.StatusBadRequest, Message: message}
	}
	holds := func(text string) func(mock.Request) bool {
		return func(r mock.Request) bool { return bytes.Contains(r.Body, []byte(text)) }
	}
	return []poison{
		{
			name: "prompt", stuck: "bytes", refusal: mock.Refusal{Status: http.StatusRequestEntityTooLarge, Message: "Request Entity Too Large"},
			in: func(r mock.Request) bool { return r.Bytes > 400_000 },
		},
		{
			name: "image", stuck: "image", refusal: invalid("Unable to process input image."),
			in: func(r mock.Request) bool { return len(r.Images) > 0 },
		},
		{
			name: "orphan", stuck: "orphan", refusal: invalid("unexpected `tool_use_id` found in `tool_result` blocks"), in: holds("call_astray"), mendable: true,
			plant: func(_ Patient, line string) string {
				if !strings.Contains(line, resultMark) {
					return line
				}
				return strings.ReplaceAll(line, poisonedCall, "call_astray")
			},
		},
		{
			name: "reasoning", stuck: "unknown", refusal: invalid("messages.1.content.0: Invalid `signature` in `thinking` block"), in: holds("BADSIG"), mendable: true,
			plant: func(p Patient, line string) string {
				return regexp.MustCompile(p.Reasoning).ReplaceAllString(line, p.Signed)
			},
		},
		{
			name: "surrogate", stuck: "unknown", refusal: invalid("The request body is not valid JSON: no low surrogate in string"), in: holds(`\ud83c`), mendable: true,
			plant: func(_ Patient, line string) string { return strings.ReplaceAll(line, resultMark, resultMark+`\ud83c`) },
		},
	}
}

// RunRescues resumes a copy of each kind but those named in except. The copies for large results are tested with the guard.
func RunRescues(t *testing.T, start func(*rig.Rig) Patient, except ...string) {
	t.Helper()
	for _, poison := range poisons() {
		if !slices.Contains(except, poison.name) {
			t.Run(poison.name, func(t *testing.T) {
				r := rig.New(t)
				poison.rescue(t, r, start(r))
			})
		}
	}
}

func (p poison) rescue(t *testing.T, r *rig.Rig, h Patient) {
	t.Helper()
	refuse := func(which func(mock.Request) bool) {
		h.Model().Script(func(request mock.Request) (reply mock.Reply) {
			if which(request) {
				reply.Error = new(p.refusal)
			}
			return reply
		})
	}
	h.Say(Task)
	refuse(func(mock.Request) bool { return true })
	prompt, step := "look at it", h.Read(r.Write("note.txt", resultMark))
	if p.name == "image" {
		step = h.View(r.Write("shot.png", Noise(40)))
	}
	if step.Text, step.Calls[0].ID = Thought, poisonedCall; p.name == "prompt" {
		prompt += "\n" + Filler("pasted", 450_000)
	} else {
		h.Model().Queue(step)
	}
	h.Say(prompt)
	path := h.Leave()
	if p.plant != nil {
		var planted strings.Builder
		for line := range strings.Lines(r.Read(path)) {
			planted.WriteString(p.plant(h, line))
		}
		if planted.String() == r.Read(path) {
			t.Fatal("nothing was planted")
		}
		r.Write(path, planted.String())
	}
	h.Open(r.Status(path).ID, path)
	sent := slices.ContainsFunc(h.Model().During(func() { h.Say("hello?") }), p.in)
	if got := r.Status(h.Leave()).Stuck; got != p.stuck || !sent && !p.mendable {
		t.Fatalf("stuck = %q, want %q; the cause was sent: %t", got, p.stuck, sent)
	}
	t.Log("the host itself sent the cause:", sent)

	var rescued struct{ ID, Path, Method string }
	if r.JSON(&rescued, "rescue", path); rescued.Method != "copy" || r.Status(rescued.Path).Stuck != "" || r.Status(path).Stuck != "" {
		t.Fatalf("rescued %+v; the copy is %+v, the original %+v", rescued, r.Status(rescued.Path), r.Status(path))
	}
	refuse(p.in)
	h.Open(rescued.ID, rescued.Path)
	log := h.Model().During(func() { h.Say("where were we?") }).Of(mock.Main)
	if len(log) == 0 || len(log.Refused()) > 0 {
		t.Fatalf("the copy is stuck too:\n%v", log)
	}
	Want(t, "the resumed request", log.Last().Text, Task, "look at it", "where were we?")
}
