package gauge

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

func TestTrailingUsageFoldsLikeLeadingUsage(t *testing.T) {
	var (
		prompt = event.Event{Kind: event.Prompt, Text: "read the log"}
		first  = event.Event{Kind: event.Usage, ID: "1", Input: 9000, Generated: 30}
		call   = event.Event{Kind: event.Call, ID: "a", Tool: event.Tool{Input: `{"cmd":"cat log"}`}}
		result = event.Event{Kind: event.Result, ID: "a", Output: []byte(strings.Repeat("a line of the log\n", 900))}
		second = event.Event{Kind: event.Usage, ID: "2", Input: 14_000, Generated: 30}
		reply  = event.Event{Kind: event.Reply, Text: "All is well."}
	)
	fold := func(traits event.Traits, events ...event.Event) State {
		var s State
		for _, ev := range events {
			s.Apply(&ev, &traits)
		}
		return s
	}
	trails := event.Traits{UsageTrails: true}
	for name, states := range map[string][2]State{
		"after the call":   {fold(event.Traits{}, prompt, first, call, result), fold(trails, prompt, call, first, result)},
		"after the result": {fold(event.Traits{}, prompt, first, call, result), fold(trails, prompt, call, result, first)},
		"twice": {
			fold(event.Traits{}, prompt, first, call, result, second, reply),
			fold(trails, prompt, call, result, first, reply, second),
		},
	} {
		if diff := cmp.Diff(states[0], states[1]); diff != "" {
			t.Errorf("%s (-leading +trailing):\n%s", name, diff)
		}
	}
}

func TestStatedWindowOfAnUnknownModel(t *testing.T) {
	s := State{Facts: event.Facts{Model: "house-model", Window: 258_400}}
	if c := s.Capacity(&event.Traits{}, Overrides{}); c.Window != 258_400 || c.Source != FromHost || c.Limits.Tokens != 258_400 {
		t.Errorf("capacity = %+v, want the stated window", c)
	}
}
