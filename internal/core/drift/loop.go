package drift

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

const (
	maxSteps = 12
	// Each is the count at which repetition becomes a loop.
	sameResult  = 4
	sameFailure = 3
	sameWait    = 10
	sameRound   = 3
	// stubborn is for one failure with other calls in between.
	stubborn = 5
	// minError is the length below which an error is a bare exit code, as from a search that found nothing.
	minError = 20
)

// step is the hashes of a call and of its result.
type step [2]uint32

// steps is the latest steps since the person spoke.
type steps []step

func (s steps) count(call uint32) int {
	n := 0
	for _, step := range s {
		if step[0] == call {
			n++
		}
	}
	return n
}

// rounds counts how often the last period steps have come in a row.
func (s steps) rounds(period int) int {
	n := period
	for i := len(s) - 1; i >= period && s[i] == s[i-period]; i-- {
		n++
	}
	return n / period
}

// outcomes counts how often the last result has come in a row, whatever the call.
func (s steps) outcomes() int {
	n := 1
	for n < len(s) && s[len(s)-1-n][1] == s[len(s)-1][1] {
		n++
	}
	return n
}

// identify hashes what a call does. A command's description is left out: it is reworded freely.
func identify(tool *event.Tool) uint32 {
	if tool.Command != "" {
		return hash(tool.Command)
	}
	sum := mix(mix(hash(tool.Name), hash(tool.Path)), hash(tool.Input))
	if tool.Input == "" {
		for _, edit := range tool.Edits {
			sum = mix(mix(mix(sum, hash(edit.Path)), hash(edit.Old)), hash(edit.New))
		}
	}
	return sum
}

// waits reports whether a call's purpose is to wait for something else.
func waits(tool *event.Tool) bool {
	switch tool.Name {
	case "write_stdin", "wait", "process", "BashOutput", "TaskOutput":
		return true
	}
	return tool.Kind == event.ToolSpawn || strings.Contains(tool.Command, "sleep ")
}

// digest hashes a result. A failure's timings are left out, since they never repeat.
func digest(ev *event.Event) uint32 {
	text := borrow(ev.Output)
	if !ev.Failed {
		sum := hash(text)
		for _, image := range ev.Images {
			sum = mix(sum, uint32(image.Bytes))
		}
		return sum
	}
	sum := uint32(1)
	if len(text) > 4096 {
		sum, text = uint32(strings.Count(text, "\n")), text[len(text)-4096:]
	}
	for i := 0; i < len(text); i++ {
		end := i
		for end < len(text) && ('0' <= text[end] && text[end] <= '9' || text[end] == '.') {
			end++
		}
		if end > i && timeUnit(text[end:]) {
			i = end - 1
			continue
		}
		for ; i < end-1; i++ {
			sum = sum*31 + uint32(text[i])
		}
		sum = sum*31 + uint32(text[i])
	}
	return sum
}

func timeUnit(text string) bool {
	text = strings.TrimPrefix(text, " ")
	rest, ok := strings.CutPrefix(strings.TrimPrefix(text, "m"), "s")
	return ok && (rest == "" || rest[0] < 'a' || strings.HasPrefix(rest, "ec"))
}

func (t *Tracker) step(p pending, outcome uint32, ev *event.Event) {
	failed := ev.Failed
	now := step{p.Call, outcome}
	t.Steps = push(t.Steps, now, maxSteps)
	run, seen := t.Steps.rounds(1), 0
	for _, s := range t.Steps {
		if s == now {
			seen++
		}
	}
	name := p.Label
	if name == "" { // it was sent together with its repeats
		name = "one call"
	}
	switch {
	case p.Waits && run < sameWait:
	case failed && (run >= sameFailure || seen >= stubborn):
		t.loop(p.Call, fmt.Sprintf("%s failed the same way %d times", name, seen))
		return
	case run >= sameResult:
		t.loop(p.Call, fmt.Sprintf("%s gave the same result %d times in a row", name, run))
		return
	case failed && !ev.Denied && len(ev.Output) >= minError && t.Steps.outcomes() >= stubborn && !strings.Contains(strings.ToLower(borrow(ev.Output[:min(len(ev.Output), 200)])), "sibling"):
		t.loop(p.Call, fmt.Sprintf("%d calls in a row failed with the same error", t.Steps.outcomes()))
		return
	case run == 1:
		for period := 2; period <= 4; period++ {
			if n := t.Steps.rounds(period); n >= sameRound {
				t.loop(p.Call, fmt.Sprintf("the same %d calls, one of them %s, came round %d times with the same results", period, name, n))
				return
			}
		}
	}
	// A loop is over when its call gives something new, or has not come for a while.
	recent := t.Steps[max(0, len(t.Steps)-3):]
	t.Held = slices.DeleteFunc(t.Held, func(h held) bool {
		return h.Kind == kindLoop && (h.Subject == p.Call && seen == 1 || recent.count(h.Subject) == 0)
	})
}

// loop raises the signal. The calls of one round share a subject.
func (t *Tracker) loop(call uint32, evidence string) {
	if i := slices.IndexFunc(t.Held, func(h held) bool { return h.Kind == kindLoop }); i >= 0 {
		call = t.Held[i].Subject
	}
	t.raise(kindLoop, call, evidence)
}
