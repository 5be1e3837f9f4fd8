package session

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTrailingUsageFoldsLikeLeadingUsage(t *testing.T) {
	var (
		prompt = Event{Kind: Prompt, Text: "read the log"}
		first  = Event{Kind: Usage, ID: "1", Input: 9000, Generated: 30}
		call   = Event{Kind: Call, ID: "a", Tool: Tool{Input: `{"cmd":"cat log"}`}}
		result = Event{Kind: Result, ID: "a", Output: []byte(strings.Repeat("a line of the log\n", 900))}
		second = Event{Kind: Usage, ID: "2", Input: 14_000, Generated: 30}
		reply  = Event{Kind: Reply, Text: "All is well."}
	)
	fold := func(traits Traits, events ...Event) State {
		var s State
		for _, ev := range events {
			s.Apply(&ev, &traits)
		}
		return s
	}
	trails := Traits{UsageTrails: true}
	for name, states := range map[string][2]State{
		"after the call":   {fold(Traits{}, prompt, first, call, result), fold(trails, prompt, call, first, result)},
		"after the result": {fold(Traits{}, prompt, first, call, result), fold(trails, prompt, call, result, first)},
		"twice": {
			fold(Traits{}, prompt, first, call, result, second, reply),
			fold(trails, prompt, call, result, first, reply, second),
		},
	} {
		if diff := cmp.Diff(states[0], states[1]); diff != "" {
			t.Errorf("%s (-leading +trailing):\n%s", name, diff)
		}
	}
}

func TestStatedWindowOfAnUnknownModel(t *testing.T) {
	s := State{Facts: Facts{Model: "house-model", Window: 258_400}}
	if c := s.Capacity(&Traits{}, Overrides{}); c.Window != 258_400 || c.Source != FromHost || c.Limits.Tokens != 258_400 {
		t.Errorf("capacity = %+v, want the stated window", c)
	}
}
