package gauge

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/event/eventtest"
)

func TestCapacity(t *testing.T) {
	working := event.Traits{
		Window:     func(_ string, size int) int { return min(size, 400_000) },
		CompactsAt: func(_ string, window int) int { return window - 33_000 },
	}
	guessing := working
	guessing.Guess = func(model string) int {
		if IsClaude(model) {
			return 0
		}
		return 1_000_000
	}
	tooLong := eventtest.Failure(400, "prompt is too long: 212424 tokens > 200000 maximum")
	type want struct {
		window            int
		source            Source
		compactsAt, limit int
	}
	for name, c := range map[string]struct {
		facts  event.Facts
		traits event.Traits
		known  Overrides
		events []event.Event
		want   want
	}{
		"an unknown model has no limit": {facts: event.Facts{Model: "house"}, want: want{200_000, Assumed, 200_000, 0}},
		"the catalogue":                 {facts: event.Facts{Model: sonnet}, traits: working, want: want{200_000, FromCatalog, 167_000, 200_000}},
		"a working window":              {facts: event.Facts{Model: opus}, traits: working, want: want{400_000, FromCatalog, 367_000, 1_000_000}},
		"the host beats the catalogue":  {facts: event.Facts{Model: opus, Size: 200_000}, want: want{200_000, FromHost, 200_000, 200_000}},
		"a stated window": {
			facts: event.Facts{Model: gpt, Window: 258_400, CompactsAt: 244_800}, want: want{258_400, FromHost, 244_800, 1_050_000},
		},
		"settings beat the host": {
			facts: event.Facts{Model: sonnet, Size: 200_000}, known: Overrides{Window: 100_000}, want: want{100_000, FromConfig, 100_000, 200_000},
		},
		"settings describe an unknown model": {
			facts: event.Facts{Model: "house"}, known: Overrides{Window: 32_000}, want: want{32_000, FromConfig, 32_000, 32_000},
		},
		"a peak raises a guess for good": {
			facts: event.Facts{Model: "claude-opus-4-6"}, events: []event.Event{usage(310_000, 1), {Kind: event.Compaction}, usage(40_000, 1)},
			want: want{1_000_000, FromCatalog, 1_000_000, 1_000_000},
		},
		"a peak above the working window": {
			facts: event.Facts{Model: opus}, traits: working, events: []event.Event{usage(450_000, 1)}, want: want{1_000_000, FromCatalog, 967_000, 1_000_000},
		},
		"a peak just past a stated size lifts only the limit": {
			facts: event.Facts{Model: sonnet, Size: 200_000}, events: []event.Event{usage(210_000, 1)}, want: want{200_000, FromHost, 200_000, 1_000_000},
		},
		"a peak disproves a host's belief for good": {
			facts: event.Facts{Model: opus, Size: 200_000}, traits: guessing, events: []event.Event{usage(300_000, 1), {Kind: event.Compaction}},
			want: want{400_000, FromCatalog, 367_000, 1_000_000},
		},
		"but not for the next model": {
			facts: event.Facts{Model: opus}, traits: guessing, events: []event.Event{usage(300_000, 1), described(event.Facts{Model: sonnet, Size: 200_000})},
			want: want{200_000, FromHost, 167_000, 200_000},
		},
		"a size that the user set returns with the compaction": {
			facts: event.Facts{Model: opus, Size: 200_000}, events: []event.Event{usage(300_000, 1), {Kind: event.Compaction}}, want: want{200_000, FromHost, 200_000, 1_000_000},
		},
		"the catalogue beats a host's guess": {facts: event.Facts{Model: "glm-5", Size: 1_000_000}, traits: guessing, want: want{202_752, FromCatalog, 202_752, 202_752}},
		"so does an assumption":              {facts: event.Facts{Model: "house", Size: 1_000_000}, traits: guessing, want: want{200_000, Assumed, 200_000, 0}},
		"a size that is not the guess":       {facts: event.Facts{Model: "house", Size: 64_000}, traits: guessing, want: want{64_000, FromHost, 31_000, 64_000}},
		"compaction is off":                  {facts: event.Facts{Model: sonnet, CompactsAt: event.Never}, traits: working, want: want{200_000, FromCatalog, 0, 200_000}},
		"an older host":                      {facts: event.Facts{Model: opus, Reserve: 45_000}, traits: working, want: want{1_000_000, FromCatalog, 955_000, 1_000_000}},
		"a refusal corrects the limit": {
			facts: event.Facts{Model: opus}, events: []event.Event{tooLong}, want: want{1_000_000, FromCatalog, 1_000_000, 200_000},
		},
		"a larger accepted request undoes that": {
			facts: event.Facts{Model: opus}, events: []event.Event{tooLong, usage(220_000, 1)}, want: want{1_000_000, FromCatalog, 1_000_000, 1_000_000},
		},
		"so does another model": {
			facts: event.Facts{Model: opus}, events: []event.Event{tooLong, described(event.Facts{Model: gpt})}, want: want{1_050_000, FromCatalog, 1_050_000, 1_050_000},
		},
		"a remembered limit": {
			facts: event.Facts{Model: opus}, known: Overrides{Remembered: Limits{Tokens: 200_000}}, want: want{1_000_000, FromCatalog, 1_000_000, 200_000},
		},
		"a remembered limit that was passed": {
			facts: event.Facts{Model: opus}, known: Overrides{Remembered: Limits{Tokens: 200_000}}, events: []event.Event{usage(220_000, 1)},
			want: want{1_000_000, FromCatalog, 1_000_000, 1_000_000},
		},
	} {
		got := start("", c.traits, described(c.facts)).then(c.events...).Capacity(&c.traits, c.known)
		if (want{got.Window, got.Source, got.CompactsAt, got.Limits.Tokens}) != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestRequestLimits(t *testing.T) {
	limits := func(provider string, known Limits, events ...event.Event) Limits {
		return start(sonnet, event.Traits{}, described(event.Facts{Provider: provider})).then(events...).Capacity(&event.Traits{}, Overrides{Limits: known}).Limits
	}
	tooLarge := []event.Event{picture(3e6), usage(20_000, 1), picture(2_500_000), eventtest.Failure(413, "Request Entity Too Large")}
	for name, c := range map[string][2]int{
		"direct":                 {limits("", Limits{}).Bytes, 32_000_000},
		"Bedrock":                {limits("amazon-bedrock", Limits{}).Bytes, 20_000_000},
		"Vertex":                 {limits("Vertex", Limits{}).ImageBytes, 5 << 20},
		"a proxy's cap":          {limits("", Limits{}, tooLarge...).Bytes, 5_000_000},
		"a setting":              {limits("", Limits{Bytes: 4_500_000}, tooLarge...).Bytes, 4_500_000},
		"a named cap":            {limits("", Limits{}, eventtest.Failure(400, "Request payload size exceeds the limit: 20971520 bytes.")).Bytes, 20 << 20},
		"an image cap":           {limits("", Limits{}, eventtest.Failure(400, "image exceeds 5 MB maximum: 5641712 bytes > 5242880 bytes")).ImageBytes, 5 << 20},
		"one side for any count": {limits("", Limits{ImageSide: 3000}).CrowdedSide, 3000},
		"a side for each":        {limits("", Limits{ImageSide: 8000, CrowdedSide: 3000}).CrowdedSide, 3000},
	} {
		between(t, name, c[0], c[1], c[1])
	}
}

func TestCatalogue(t *testing.T) {
	for model, want := range map[string]struct {
		claude float64
		size   int
	}{
		sonnet:                                   {4.5, 200_000},
		"claude-opus-4-20250514":                 {4, 200_000},
		"claude-3-5-haiku-latest":                {3.5, 200_000},
		"us.anthropic.claude-opus-4-7-v1":        {4.7, 1_000_000},
		"openrouter/Anthropic/Claude-Sonnet-4.6": {4.6, 200_000},
		"claude-sonnet-4[1m]":                    {4, 1_000_000},
		"claude-sonnet-4-5@20250929":             {4.5, 200_000},
		"claude-fable-5":                         {5, 1_000_000},
		"opus[1m]":                               {0, 1_000_000},
		"opus":                                   {},
		"gpt-5.3-codex":                          {0, 400_000},
		"openai/gpt-5.4":                         {0, 1_050_000},
		"gpt-5-2025-08-07":                       {0, 400_000},
		"gpt-4.1-mini":                           {0, 1_047_576},
		"gpt-4o":                                 {0, 128_000},
		"gpt-oss-120b":                           {0, 131_072},
		"gemini-2.5-flash":                       {0, 1_048_576},
		"z-ai/glm-5":                             {0, 202_752},
		"glm-5.2":                                {0, 1_000_000},
		"kimi-k2.6":                              {0, 262_144},
		"MiniMax-M2.7":                           {0, 204_800},
		"llama3":                                 {},
	} {
		if v, size := ClaudeVersion(model), catalogSize(model); v != want.claude || size != want.size {
			t.Errorf("%s: Claude version %v and size %d, want %+v", model, v, size, want)
		}
	}
}
