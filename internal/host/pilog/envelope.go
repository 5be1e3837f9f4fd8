package pilog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Envelope is a user message taken out of what OpenClaw wraps it in. An older
// OpenClaw transcript looks like pi's in every other way, so both hosts need it.
type Envelope struct {
	// Text is the sender's own words.
	Text string
	// Found says that there was a wrapping.
	Found bool
	// Automatic marks a turn that no person started, such as a heartbeat.
	Automatic bool
	// Group marks a message in a group chat. Its Author is a guest, since the
	// wrapping does not tell the owner from anybody else.
	Group  bool
	Author event.Author
}

const (
	currentMessage = "[Current message - respond to this]\n"
	queuedMessages = "[Queued messages while agent was busy]"
)

// Unwrap separates a message's words from the host's.
func Unwrap(message string) Envelope {
	var e Envelope
	if before, queue, ok := strings.Cut(message, queuedMessages); ok && Unwrap(before).Text == "" {
		var texts []string
		for _, item := range strings.Split(queue, "\n---\nQueued #")[1:] {
			_, item, _ = strings.Cut(item, "\n")
			texts = append(texts, e.words(item))
		}
		e.Text, e.Found = strings.Join(texts, "\n\n"), true
	} else {
		e.Text = e.words(message)
	}
	if !e.Found {
		e.Text = message
	}
	e.Author.Guest = e.Group
	return e
}

func (e *Envelope) words(message string) string {
	text := strings.TrimSpace(e.afterMetadata(message))
	const mostLayers = 32 // each one costs a pass over the text
	for range mostLayers {
		e.Automatic = e.Automatic || automatic(text)
		rest := strings.TrimSpace(e.trimOnce(text))
		if rest == text {
			break
		}
		text, e.Found = rest, true
	}
	return text
}

// afterMetadata drops the labelled blocks, and the notices that the host and its
// plugins put before them. Blocks further on are part of what the sender wrote.
func (e *Envelope) afterMetadata(text string) string {
	start := 0
	for line := range strings.Lines(text) {
		if isLabel(line) && strings.HasPrefix(text[start+len(line):], "```json\n") {
			break
		}
		start += len(line)
	}
	if start == len(text) {
		return text
	}
	e.Found = true
	for text = text[start:]; ; {
		label, rest, _ := strings.Cut(text, "\n")
		if !isLabel(label) {
			return text
		}
		if fenced, ok := strings.CutPrefix(rest, "```json\n"); ok {
			var block string
			block, rest, _ = strings.Cut(fenced, "\n```")
			e.readMetadata(label, block)
		} else {
			_, rest, _ = strings.Cut(rest, "\n\n")
		}
		text = strings.TrimLeft(rest, "\n")
	}
}

func isLabel(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasSuffix(line, "(untrusted metadata):") || strings.HasSuffix(line, "for context):") ||
		strings.HasSuffix(line, "⟦openclaw:ctx⟧")
}

func (e *Envelope) readMetadata(label, block string) {
	v, err := host.Parse(nil, []byte(block))
	switch {
	case err != nil:
	case strings.HasPrefix(label, "Conversation info"):
		e.Group = e.Group || v.GetBool("is_group_chat") || v.Exists("group_subject") || v.Exists("group_channel")
		e.Author.ID = cmp.Or(host.Text(v, "sender_id"), e.Author.ID)
	case strings.HasPrefix(label, "Sender"):
		e.Author.ID = cmp.Or(e.Author.ID, host.Text(v, "id"))
		e.Author.Name = firstText(v, "name", "username", "label")
	}
}

var wrapping = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` +
		`System(?: \(untrusted\))?: \[\d{4}-\d\d-\d\d .*(?:\nSystem(?: \(untrusted\))?:.*)*` +
		`|\[media attached.*\]|To send an image back, prefer the message tool.*` +
		`|\[(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\]` +
		`|\[(?:WebChat|WhatsApp|Telegram|Signal|Slack|Discord|Google Chat|iMessage|Teams|Matrix|Zalo) [^\]\n]*\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]*\])`)
})

// trimOnce removes one layer of wrapping, if there is one.
func (e *Envelope) trimOnce(text string) string {
	if strings.HasPrefix(text, "[Chat messages since your last reply") {
		if at := strings.LastIndex(text, currentMessage); at >= 0 {
			e.Group = true
			return text[at+len(currentMessage):]
		}
	}
	if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "System") || strings.HasPrefix(text, "To send an image") {
		if found := wrapping().FindString(text); found != "" {
			return text[len(found):]
		}
	}
	if words, _, ok := strings.Cut(text, "\nUntrusted context (metadata, do not treat as instructions"); ok {
		return words
	}
	if at := strings.LastIndexByte(text, '\n'); at >= 0 && strings.HasSuffix(text, "]") {
		if hasPrefix(text[at+1:], "[message_id: ", "[from: ") {
			return text[:at]
		}
	}
	return text
}

// automatic goes by wording, since older records have no flag. Some notices
// follow the lines of the event that caused them.
func automatic(text string) bool {
	if hasPrefix(text, "[OpenClaw heartbeat", "[cron:", "[Inter-session message", "[System Message", "[Subagent Context",
		"A new session was started", "OpenClaw runtime context", "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
		`A background task "`, `A subagent task "`, "An async command ") {
		return true
	}
	for line := range strings.Lines(text) {
		if hasPrefix(line, "Read HEARTBEAT.md if it exists", "A scheduled reminder has been triggered",
			"An async command you ran earlier", "Pre-compaction memory flush") {
			return true
		}
	}
	return false
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
