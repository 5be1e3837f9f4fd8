package pilog

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Envelope is a user message taken out of what OpenClaw wraps it in. An older
// OpenClaw transcript looks like pi's in every other way, so both hosts need it.
type Envelope struct {
	// Text is the sender's own words.
	Text string
	// Found says that there was a wrapping.
	Found bool
	// Automatic marks a turn that no person started, and Scheduled one of those that a clock did.
	Automatic, Scheduled bool
	// Group marks a message in a group chat. Its Author is a guest, since the
	// wrapping does not tell the owner from anybody else.
	Group  bool
	Author event.Author
	// Title is the group's name.
	Title string

	forwarded bool
}

const currentMessage = "[Current message - respond to this]\n"

// Unwrap separates a message's words from the host's.
func Unwrap(message string) Envelope {
	var e Envelope
	if e.Text = e.words(message); !e.Found {
		e.Text = message
	}
	e.Author.Guest = e.Group
	return e
}

func (e *Envelope) words(message string) string {
	text := strings.TrimSpace(e.afterMetadata(message))
	const mostLayers = 32 // each one costs a pass over the text
	for range mostLayers {
		e.Scheduled = e.Scheduled || scheduled(text)
		e.Automatic = e.Automatic || e.Scheduled || automatic(text)
		rest := strings.TrimSpace(e.trimOnce(text))
		if rest == text {
			break
		}
		text, e.Found = rest, true
	}
	// pi puts files before a person's words, and its adapter takes them out.
	if e.Automatic || !e.Found && strings.HasPrefix(text, file) && !strings.Contains(text, untrusted) {
		return text
	}
	if e.forwarded {
		return ""
	}
	own := OwnWords(text)
	e.Found = e.Found || own != text
	e.Automatic = own == "" && e.Author == event.Author{} && prose.HasAnyPrefix(message, "System", "[System: ")
	return own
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
	case strings.HasPrefix(label, "Forwarded message"):
		e.forwarded = true
	case strings.HasPrefix(label, "Conversation info") && e.Author.Name == "":
		e.Group = e.Group || v.GetBool("is_group_chat") || v.Exists("group_subject") || v.Exists("group_channel")
		// The host's blocks come first, and the sender may have typed more.
		e.Author.ID = cmp.Or(e.Author.ID, host.Text(v, "sender_id"), host.Text(v, "sender", "id"))
		e.Title = cmp.Or(e.Title, firstText(v, "group_channel", "group_subject"))
	case strings.HasPrefix(label, "Sender"):
		if e.Author.Name == "" {
			e.Author.ID = cmp.Or(e.Author.ID, host.Text(v, "id"))
			e.Author.Name = firstText(v, "name", "username", "label")
		}
	}
}

// stamp matches the time, or the channel and time, that opens a message.
var stamp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\[(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) ` +
		`|(?:WebChat|WhatsApp|Telegram|Signal|Slack|Discord|Google Chat|iMessage|Teams|Matrix|Zalo) [^\]\n]*)\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]*\]`)
})

// trimOnce removes one layer of wrapping, if there is one.
func (e *Envelope) trimOnce(text string) string {
	if strings.HasPrefix(text, "[Chat messages since your last reply") {
		if at := strings.LastIndex(text, currentMessage); at >= 0 {
			e.Group = true
			return text[at+len(currentMessage):]
		}
	}
	if prose.HasAnyPrefix(text, "[media attached", "To send an image back, prefer the message tool") {
		_, rest, _ := strings.Cut(text, "\n")
		return rest
	}
	if strings.HasPrefix(text, "[") {
		if found := stamp().FindString(text); found != "" {
			return text[len(found):]
		}
	}
	if rest := afterPreamble(text); rest != text {
		return rest
	}
	if words, _, ok := strings.Cut(text, "\nUntrusted context (metadata, do not treat as instructions"); ok {
		return words
	}
	if at := strings.LastIndexByte(text, '\n'); at >= 0 && strings.HasSuffix(text, "]") {
		// Anybody can type this line, so it gives a name and never an identity.
		if from, ok := strings.CutPrefix(text[at+1:len(text)-1], "[from: "); ok {
			name, _, _ := strings.Cut(from, " (")
			e.Group, e.Author.Name = true, cmp.Or(e.Author.Name, name)
			return text[:at]
		}
		if strings.HasPrefix(text[at+1:], "[message_id: ") {
			return text[:at]
		}
	}
	return text
}

// automatic goes by wording, since older records have no flag.
func automatic(text string) bool {
	return ByHost(text) || prose.HasAnyPrefix(text, "[Inter-session message", "[System Message", "[Subagent Context",
		"A new session was started", "OpenClaw runtime context", "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
		`A background task "`, `A subagent task "`, "An async command ") || opensALine(text, "An async command you ran earlier")
}

func scheduled(text string) bool {
	return prose.HasAnyPrefix(text, "[OpenClaw heartbeat", "[OpenClaw cron wake]", "[cron:") ||
		opensALine(text, "Read HEARTBEAT.md if it exists", "A scheduled reminder has been triggered", "Pre-compaction memory flush")
}

// opensALine finds a notice that may follow the lines of the event that caused it.
func opensALine(text string, openings ...string) bool {
	for line := range strings.Lines(text) {
		if prose.HasAnyPrefix(line, openings...) {
			return true
		}
	}
	return false
}
