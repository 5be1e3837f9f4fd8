package gauge

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/event/eventtest"
)

type wording struct {
	status int
	text   string
	want   Refusal
}

func wordings() []wording {
	tokens := func(request, limit int) Refusal { return Refusal{Cause: CauseTokens, Tokens: request, Limit: limit} }
	bytes, image, orphan := Refusal{Cause: CauseBytes}, Refusal{Cause: CauseImage}, Refusal{Cause: CauseOrphan}
	reasoning := Refusal{Cause: CauseUnknown, Flaw: FlawReasoning}
	return []wording{
		{0, `{"type":"error","error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}`, bytes},
		// The host names its own figure here, whatever the cap that refused it.
		{0, "Request too large (max 20MB)", bytes},
		{0, "Request too large (max 32MB)", bytes},
		{0, "unexpected status 413 Payload Too Large: <html><head><title>413</title></head> 502</html>", bytes},
		{0, "Request Entity Too Large", bytes},
		{413, "", bytes},

		{400, "prompt is too long: 212424 tokens > 200000 maximum", tokens(212_424, 200_000)},
		{400, `{"message":"prompt is too long: 212424 tokens \u003e 200000 maximum"}`, tokens(212_424, 200_000)},
		{0, "Prompt is too long", tokens(0, 0)},
		{400, "input length and max_tokens exceed context limit", tokens(0, 0)},
		{400, "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000, decrease input length", tokens(188_240, 178_667)},
		{413, "Request size exceeds model context window", tokens(0, 0)},
		{0, "Context limit reached · /compact or /clear to continue", tokens(0, 0)},
		{0, "Context overflow: prompt too large for the model", tokens(0, 0)},
		{0, "Error during compaction: Conversation too long", tokens(0, 0)},
		{0, "Error running remote compact task: Your input exceeds the context window of this model", tokens(0, 0)},
		{400, "Input is too long for requested model.", tokens(0, 0)},
		{0, "capability_rejected: prompt_too_long", tokens(0, 0)},
		{400, `{"code":"context_length_exceeded"}`, tokens(0, 0)},
		{400, "This model's maximum context length is 128000 tokens. However, your messages resulted in 130,512 tokens.", tokens(130_512, 128_000)},
		{400, "Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 301200 tokens.", tokens(301_200, 272_000)},
		{400, "This endpoint's maximum context length is 131072 tokens. However, you requested about 140429 tokens", tokens(140_429, 131_072)},
		{400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).", tokens(1_196_265, 1_048_575)},
		{400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens.", tokens(537_812, 131_072)},
		{400, "Your request exceeded model token limit: 262144 (requested: 291351)", tokens(291_351, 262_144)},
		{400, "invalid params, context window exceeds limit (2013)", tokens(0, 0)}, // an error code
		{400, "the request exceeds the available context size, try increasing it", tokens(0, 0)},
		{400, "request (9216 tokens) exceeds the available context size (8192 tokens)", tokens(9216, 8192)},
		{400, "prompt token count of 131500 exceeds the limit of 128000", tokens(131_500, 128_000)},

		{400, "image exceeds 5 MB maximum: 5641712 bytes > 5242880 bytes", Refusal{Cause: CauseImage, Limit: 5_242_880}},
		{400, "image dimensions exceed max allowed size for many-image requests: 2000 pixels", image},
		{400, "unexpected `tool_use_id` found in `tool_result` blocks: toolu_01", orphan},
		{400, "`tool_use` ids were found without `tool_result` blocks immediately after", orphan},
		{400, "No tool output found for function call call_1.", orphan},
		{400, "messages.3.content.0: Invalid `signature` in `thinking` block", reasoning},
		{400, "messages.3.content.0: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.", reasoning},
		{0, "The encrypted content gAAA...xx could not be verified.", reasoning},
		{400, "Function call is missing a thought_signature in functionCall parts.", reasoning},
		{400, "The request body is not valid JSON: no low surrogate in string: line 1 column 9001", Refusal{Cause: CauseUnknown, Flaw: FlawText}},
		{400, "upstream rejected: payload exceeds gateway policy", Refusal{Cause: CauseUnknown, Flaw: FlawSize}},
		{400, "400 status code (no body)", Refusal{Cause: CauseUnknown, Flaw: FlawSize}},
		{400, "messages.7: text content blocks must be non-empty", Refusal{Cause: CauseUnknown}},
		{400, "messages.1.content.0.citations: Extra inputs are not permitted", Refusal{Cause: CauseUnknown}},
		{400, "A maximum of 100 PDF pages may be provided.", image},
		{400, "decoded body exceeds 50331648 bytes", Refusal{Cause: CauseBytes, Limit: 48 << 20}},
		{400, `{"code":"1261","message":"Prompt exceeds max length"}`, tokens(0, 0)},
		{400, "InternalError.Algo.InvalidParameter: Range of input length should be [1, 258048]", tokens(0, 258_048)},
		{400, "Input length 131393 exceeds the maximum allowed input length of 131040 tokens.", tokens(131_393, 131_040)},
		{400, "The input (516368 tokens) is longer than the model's context length (262144 tokens).", tokens(516_368, 262_144)},
		{400, "Input length (265330) exceeds model's maximum context length (262144).", tokens(265_330, 262_144)},
		{400, "Prompt contains 140000 tokens and 0 draft tokens, too large for model with 131072 maximum context length", tokens(140_000, 131_072)},
		{400, "Prompt has 9,100 tokens, but the configured context size is 8,192 tokens", tokens(9100, 8192)},
		{400, "prompt too long; exceeded max context length by 100918 tokens", tokens(0, 0)},
		{400, "too many tokens: total number of tokens in the prompt cannot exceed the limit", tokens(0, 0)},

		// A new session would get the same answer.
		{400, "Unexpected value(s) `x-2026` for the `anthropic-beta` header.", Refusal{}},
		{400, "The provided model identifier is invalid.", Refusal{}},
		{400, "claude-sonet is not a valid model ID", Refusal{}},
		{400, "The requested model 'gpt-9' does not exist.", Refusal{}},
		{400, `{"error":{"code":"1211","message":"Unknown Model, please check the model code."}}`, Refusal{}},
		{400, "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens", Refusal{}},
		{400, "tools.3.custom.input_schema: JSON schema is invalid", Refusal{}},
		{400, "context_management: Extra inputs are not permitted", Refusal{}},

		// A smaller request would get the same answer, or the same request will go through later.
		{429, "Request too large for gpt-4o: Limit 30000, Requested 41000", Refusal{}},
		{413, "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9000", Refusal{}},
		{0, "This request would exceed your rate limit. Reduce the prompt length or the maximum tokens requested", Refusal{}},
		{400, "ThrottlingException: Too many tokens, please wait before trying again.", Refusal{}},
		{400, "Your credit balance is too low to access the API.", Refusal{}},
		{400, "API key not valid. Please pass a valid API key.", Refusal{}},
		{401, "OAuth token has expired", Refusal{}},
		{500, "Internal server error, request req_413400", Refusal{}},
		{529, "Overloaded", Refusal{}},
		{0, "context deadline exceeded", Refusal{}},
		{0, "Claude's response exceeded the 32000 output token maximum", Refusal{}},
		{0, "Compression was not beneficial for this history size", Refusal{}},
		{0, "Autocompact is thrashing", Refusal{}},
	}
}

func TestWordings(t *testing.T) {
	for _, w := range wordings() {
		if got := classify(w.text, w.status); got != w.want {
			t.Errorf("%d %q: %+v, want %+v", w.status, w.text, got, w.want)
		}
	}
}

func TestStuck(t *testing.T) {
	var (
		tooLong = eventtest.Failure(400, "prompt is too long: 212424 tokens > 200000 maximum")
		huge    = filled("word ", 800_000)
	)
	for name, c := range map[string]struct {
		traits event.Traits
		events []event.Event
		want   Cause
	}{
		"an overflow":                   {event.Traits{}, []event.Event{tooLong}, CauseTokens},
		"an outage changes nothing":     {event.Traits{}, []event.Event{tooLong, eventtest.Failure(529, "Overloaded")}, CauseTokens},
		"the latest cause":              {event.Traits{}, []event.Event{tooLong, eventtest.Failure(413, "")}, CauseBytes},
		"an outage alone":               {event.Traits{}, []event.Event{eventtest.Failure(529, "Overloaded")}, ""},
		"an error quoted in chat":       {event.Traits{}, []event.Event{prompt(tooLong.Text), {Kind: event.Reply, Text: tooLong.Text}, eventtest.Failed("a", tooLong.Text)}, ""},
		"a request was accepted since":  {event.Traits{}, []event.Event{tooLong, usage(130_000, 1)}, ""},
		"zero usage is no acceptance":   {event.Traits{}, []event.Event{tooLong, usage(0, 0)}, CauseTokens},
		"compacted since":               {event.Traits{}, []event.Event{tooLong, {Kind: event.Compaction}}, ""},
		"a host that recovers":          {event.Traits{Recovers: true}, []event.Event{tooLong}, ""},
		"but did not":                   {event.Traits{Recovers: true}, []event.Event{tooLong, tooLong}, CauseTokens},
		"nor does it from bytes":        {event.Traits{Recovers: true}, []event.Event{eventtest.Failure(413, "")}, CauseBytes},
		"a prompt that will be shed":    {event.Traits{KeepsTail: true}, []event.Event{prompt(huge), tooLong}, ""},
		"a prompt that will be retried": {event.Traits{KeepsTail: true, RetriesOverflow: true}, []event.Event{prompt(huge), tooLong}, CauseTokens},
		"a result that will be kept":    {event.Traits{KeepsTail: true}, []event.Event{eventtest.Result("a", huge), tooLong}, CauseTokens},
	} {
		if got := busy(c.traits).then(c.events...).Stuck(&c.traits); got != c.want {
			t.Errorf("%s: stuck = %q, want %q", name, got, c.want)
		}
	}
}

func TestRefusalSizesAnUnmeasuredSession(t *testing.T) {
	r := start(sonnet, event.Traits{}, prompt("hi"), eventtest.Failure(400, "prompt is too long: 212424 tokens > 200000 maximum"), eventtest.Failure(400, "Prompt is too long"))
	between(t, "tokens", r.Tokens(), 212_424, 212_424)
}

func FuzzRefusal(f *testing.F) {
	for _, w := range wordings() {
		f.Add(w.text, w.status)
	}
	f.Fuzz(func(t *testing.T, text string, status int) {
		got := classify(text, status)
		if got.Tokens < 0 || got.Limit < 0 || (got.Cause == "" || status == 429) && got != (Refusal{}) {
			t.Errorf("%+v", got)
		}
		r := busy(event.Traits{}).then(eventtest.Failure(status, text))
		if limits := r.Capacity(&r.traits, Overrides{}).Limits; limits.Tokens <= 0 || limits.Bytes <= 0 || r.Measured() != 128_700 {
			t.Errorf("limits %+v, measured %d", limits, r.Measured())
		}
	})
}
