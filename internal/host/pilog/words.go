package pilog

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// OwnWords gives what the sender typed or said in the body of an OpenClaw message,
// without what the host wrote around it or brought in from other people.
// The host escapes none of it, so where a boundary is in doubt the words are left out.
func OwnWords(body string) string {
	text := afterPreamble(strings.TrimSpace(body))
	if ByHost(text) {
		return ""
	}
	var own strings.Builder
	inMedia, underHeading := false, false
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		switch {
		case foreign(bare), inMedia && bare == "Description:":
			return strings.TrimSpace(own.String())
		case strings.HasPrefix(bare, "[") && hostLine().MatchString(bare):
			inMedia = inMedia || prose.HasAnyPrefix(bare, "[Audio", "[Image", "[Video")
			underHeading = true
			continue
		case bare == "User text:" && (underHeading || own.Len() == 0), inMedia && bare == "Transcript:":
		case strings.HasPrefix(bare, spoken):
			var speech string
			if json.Unmarshal([]byte(bare[len(spoken):]), &speech) == nil {
				own.WriteString(speech + "\n")
			}
		default:
			own.WriteString(line)
		}
		underHeading = false
	}
	if own.Len() == len(strings.TrimSpace(body)) {
		return body
	}
	return strings.TrimSpace(own.String())
}

const (
	spoken    = "[Audio transcript (machine-generated, untrusted)]: "
	file      = `<file name="`
	untrusted = "<<<EXTERNAL_UNTRUSTED_CONTENT"
)

// foreign reports whether a line opens somebody else's words, which run to the end of the message.
func foreign(line string) bool {
	return prose.HasAnyPrefix(line, "[Forwarded message", "[Forwarded from ", "[Replying to ", "[Quoting ", "[Reply chain", file, untrusted)
}

// hostLine matches the heading of a media section, or a remark on an attachment.
var hostLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\[(?:(?:Audio|Image|Video)(?: \d+/\d+| attachment .*)?` +
		`|User sent media without caption|media (?:attached|unavailable).*|\w+ (?:\d+ )?attachments? unavailable` +
		`|Attachment (?:type not allowed|could not be read|skipped).*|\d+ more attachments? skipped|Replying to: .*)\]$`)
})

// ByHost reports whether the host wrote the whole of a message.
func ByHost(text string) bool {
	return prose.HasAnyPrefix(strings.TrimSpace(text), "[OpenClaw ", "[Queue overflow]", "[Queued announce messages", "[Discord component:",
		"Continue the OpenClaw runtime event", "[Retry after the previous model attempt")
}

// afterPreamble drops what the host puts before a person's words.
func afterPreamble(text string) string {
	const mostLayers = 32 // each one costs a pass over the text
	for range mostLayers {
		switch {
		case strings.HasPrefix(text, "Use the following explicitly referenced skills"):
			_, text, _ = strings.Cut(text, "\nUser request:\n")
		case prose.HasAnyPrefix(text, "[Thread starter - for context]", "[Thread history - for context]", "[Queued user message from a previous"):
			text = afterLast(text, "\n\n")
		case strings.HasPrefix(text, "[System: "):
			_, text, _ = strings.Cut(text, "]\n")
		case strings.HasPrefix(text, "System") && systemEvent().MatchString(text):
			text = afterEvents(text)
		default:
			return text
		}
		text = strings.TrimSpace(text)
	}
	return ""
}

var systemEvent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^System(?: \(untrusted\))?: \[[^\]\n]*\d\d:\d\d[^\]\n]*\]`)
})

// afterEvents drops system events. Older versions mark only an event's first line, so it ends where
// the host's stamp opens a message or, if there is no stamp, at an empty line.
func afterEvents(text string) string {
	at := 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[") && stamp().MatchString(line) {
			return text[at:]
		}
		at += len(line)
	}
	_, text, _ = strings.Cut(text, "\n\n")
	return text
}

func afterLast(text, separator string) string {
	if at := strings.LastIndex(text, separator); at >= 0 {
		return text[at+len(separator):]
	}
	return ""
}

// Queued is one of the messages that came while the agent was busy, which the host joins into one.
type Queued struct {
	// From is the sender's name, if the host gives it.
	From, Body string
}

const queueTitle = "[Queued messages while agent was busy]"

// Queue splits joined messages, and gives nothing for any other text. They are in order
// unless somebody has typed a heading of their own, and then only the last one is certain.
func Queue(text string) (items []Queued, inOrder bool) {
	before, queue, ok := strings.Cut(text, queueTitle)
	if !ok || Unwrap(before).Text != "" {
		return nil, false
	}
	inOrder = true
	for i, item := range strings.Split(queue, "\n---\nQueued #")[1:] {
		heading, body, _ := strings.Cut(item, "\n")
		number, from, _ := strings.Cut(heading, " (from ")
		inOrder = inOrder && number == strconv.Itoa(i+1)
		items = append(items, Queued{From: strings.TrimSuffix(from, ")"), Body: strings.TrimSpace(body)})
	}
	return items, inOrder
}

// said gives a reply as people see it, without the host's directives and its tokens for saying nothing.
func said(reply string) string {
	if !strings.Contains(reply, "[[") && !strings.Contains(reply, "<final>") && !strings.Contains(reply, "_") {
		return reply
	}
	if shown := directive().ReplaceAllString(reply, ""); shown != reply {
		return strings.TrimSpace(shown)
	}
	return reply
}

var directive = sync.OnceValue(func() *regexp.Regexp {
	const silent = `(?:NO_REPLY|HEARTBEAT_OK|ANNOUNCE_SKIP|REPLY_SKIP)`
	return regexp.MustCompile(`\[\[\s*(?:reply_to_current|reply_to\s*:[^\]\n]*|audio_as_voice)\s*\]\]` +
		`|^\s*(?:<final>\s*)?\**` + silent + `\b\W*(?:/final>\s*)?$|\n\**` + silent + `\W*$|^\s*<final>|</final>\s*$`)
})
