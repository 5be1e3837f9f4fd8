package gauge

import (
	"strconv"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Cause is why a provider refuses a session's requests.
type Cause string

// The causes. A failure that has nothing to do with the request's content has none.
const (
	CauseTokens  Cause = "tokens"
	CauseBytes   Cause = "bytes"
	CauseImage   Cause = "image"
	CauseOrphan  Cause = "orphan"
	CauseUnknown Cause = "unknown"
)

// Flaw is what is known of a refusal whose cause is none of the usual ones.
type Flaw string

// The flaws.
const (
	// FlawReasoning is signed or encrypted reasoning that the provider no longer accepts.
	FlawReasoning Flaw = "reasoning"
	// FlawText is half of a UTF-16 surrogate pair, which is left when a tool cuts text in the middle of an emoji.
	FlawText Flaw = "text"
	// FlawSize is a refusal that speaks of size, and says no more.
	FlawSize Flaw = "size"
)

// Mended is the text that a rescue copy has in place of its original's errors.
const Mended = "A request failed here, before the rescue."

// Refusal is a run of refused requests with no accepted one since.
type Refusal struct {
	Cause Cause `json:"cause"`
	Flaw  Flaw  `json:"flaw,omitzero"`
	// Times counts the refusals in the run.
	Times int `json:"times"`
	// Tokens is the size of the refused request, if the provider said.
	Tokens int `json:"tokens,omitzero"`
	// Limit is the limit that the provider named, in the cause's unit.
	Limit int `json:"limit,omitzero"`
}

// classify reads an error record. Wording comes before status, because some
// token overflows arrive as a 413.
func classify(message string, status int) Refusal {
	const longest = 4096
	text := strings.ToLower(message[:min(len(message), longest)])
	text = strings.NewReplacer(`\u003e`, ">", "&gt;", ">").Replace(text)
	switch {
	case status == 429 || prose.ContainsAny(text, "rate limit", "rate_limit", "per minute", "per min ", "quota", "throttl", "too many requests", "per day", "service unavailable"):
		return Refusal{}
	case prose.ContainsAny(text, "low surrogate", "high surrogate", "lone surrogate", "leading surrogate", "unpaired surrogate", "surrogates not allowed", "invalid surrogate"):
		return Refusal{Cause: CauseUnknown, Flaw: FlawText}
	case prose.ContainsAny(text, "`thinking` block", "`redacted_thinking` block", "thinking block", "thinking.signature", ".thinking:",
		"encrypted content", "encrypted_content", "thought signature", "thought_signature", "of type 'reasoning'", "required 'reasoning' item", "item with id 'rs_"):
		return Refusal{Cause: CauseUnknown, Flaw: FlawReasoning}
	case prose.ContainsAny(text, "tool_use_id", "`tool_use` ids", "tool_use ids", "no tool output found", "no tool call found",
		"tool_call_id", "function response parts", "function response turn", "tool use concurrency"):
		return Refusal{Cause: CauseOrphan}
	case prose.ContainsAny(text, "image exceeds", "image dimensions exceed", "could not process image", "image too large",
		"image was too large", "too many images", "too much media", "invalid image", "not represent a valid image",
		"image does not match", "unable to process input image", "pdf specified", "pdf pages", "pdf too large", "could not process pdf"):
		return Refusal{Cause: CauseImage, Limit: numberAfter(text, "bytes >")}
	case prose.ContainsAny(text, "prompt is too long", "prompt_too_long", "prompt too long", "prompt too large", "input is too long",
		"context limit", "context window", "context_window_exceeded", "context length", "context_length_exceeded",
		"context size", "input token count", "maximum prompt length", "model token limit", "conversation too long",
		"reduce the length of the messages", "too many input tokens", "prompt token count", "input tokens exceed",
		"prompt exceeds max length", "range of input length", "maximum allowed input length", "context_size_exceeded"),
		status < 500 && prose.ContainsAny(text, "too many tokens", "token limit exceeded") && !prose.ContainsAny(text, "output", "please wait"):
		return overflow(text)
	case status == 413 || prose.ContainsAny(text, "request_too_large", "request too large", "payload too large",
		"entity too large", "content too large", "payload size exceeds", "decoded body exceeds", "max bytes to request body"):
		return Refusal{Cause: CauseBytes, Limit: numberAfter(text, "payload size exceeds the limit:", "max request body size is", "body size limit of",
			"decoded body exceeds", "max bytes to request body :")}
	case strings.Contains(text, "context overflow"):
		return Refusal{Cause: CauseTokens}
	case status != 400 && status != 422, aboutSetup(text):
		return Refusal{}
	case prose.ContainsAny(text, "exceed", "too large", "too long", "too big", "size", "(no body)"):
		return Refusal{Cause: CauseUnknown, Flaw: FlawSize}
	}
	return Refusal{Cause: CauseUnknown}
}

// aboutSetup reports whether an error is one that a new session would get too: of the account, the model or the options.
func aboutSetup(text string) bool {
	if prose.ContainsAny(text, "credit", "billing", "balance", "usage limit", "extra usage", "api key", "api_key", "authenticat", "permission",
		"organization", "content filter", "usage policy", "beta", "header", "your location", "subscription") {
		return true
	}
	if prose.ContainsAny(text, "messages.", "messages[", "input[", "contents[") { // it points into the history
		return false
	}
	return prose.ContainsAny(text, "not supported", "unsupported", "does not support", "not available", "deprecated", "unknown parameter",
		"unrecognized", "unknown field", "unknown name", "extra inputs", "max_tokens", "max_output_tokens", "max_completion_tokens",
		"budget_tokens", "temperature", "top_p", "effort", "service_tier", "tool_choice", "tools.", "tools[", "schema") ||
		strings.Contains(text, "model") && prose.ContainsAny(text, "not found", "not_found", "not exist", "invalid model", "unknown model",
			"valid model", "model identifier", "model id", "model name", "selected model", "model:", "no such", "throughput", "decommissioned")
}

// overflow takes the request's size and the limit from the wordings that give them.
func overflow(text string) Refusal {
	r := Refusal{
		Cause: CauseTokens,
		Tokens: numberAfter(text, "too long:", "exceed context limit:", "input token count", "prompt token count of",
			"you requested about", "you requested", "resulted in", "request contains", "requested:", "request (",
			"input length", "the input", "prompt contains", "prompt has", "a total of"),
		Limit: numberAfter(text, "maximum context length is", "maximum context length of", "maximum prompt length is",
			"tokens allowed", "model token limit:", "available context size", "configured limit of", "exceeds the limit of",
			"context length", "maximum allowed input length of", "for model with", "configured context size is", "should be [1,", " >"),
	}
	// "input length and max_tokens exceed context limit: 188240 + 21333 > 200000"
	if reserved := numberAfter(text, " +"); reserved > 0 && strings.Contains(text, "max_tokens") {
		r.Limit -= reserved
	}
	const smallestContext = 2000
	if r.Limit < smallestContext {
		r.Limit = 0
	}
	return r
}

// numberAfter gives the number that directly follows the first phrase to have one, or 0.
func numberAfter(text string, phrases ...string) int {
	for _, phrase := range phrases {
		_, rest, _ := strings.Cut(text, phrase)
		rest = strings.TrimLeft(rest, " (")
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789,"))]
		if n, err := strconv.Atoi(strings.ReplaceAll(digits, ",", "")); err == nil {
			return n
		}
	}
	return 0
}

// byteLimitBetween guesses a route's cap from a size that it accepted and one that
// it refused. Caps are set by people, so a round figure between them is the best bet.
func byteLimitBetween(accepted, refused int) int {
	for _, megabytes := range []int{512, 128, 100, 50, 32, 30, 25, 20, 16, 10, 8, 5, 4, 2, 1} {
		if limit := megabytes * 1_000_000; limit < refused && limit >= accepted {
			return limit
		}
	}
	if accepted >= refused {
		return refused * 9 / 10
	}
	return (accepted + refused) / 2
}
