package pilog

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

func (d *Decoder) message(id, branch string, message *fastjson.Value) {
	switch role := host.Text(message, "role"); role {
	case "user":
		d.user(id, branch, message)
	case "assistant":
		d.assistant(id, message)
	case "toolResult":
		output, images := d.content(message.Get("content"))
		failed := message.GetBool("isError") || message.GetInt("details", "exitCode") != 0
		d.emit(event.Event{Kind: event.Result, ID: host.Text(message, "toolCallId"), Output: output, Images: images, Failed: failed})
	case "bashExecution":
		if !message.GetBool("excludeFromContext") {
			size := len(message.GetStringBytes("command")) + len(message.GetStringBytes("output"))
			d.emit(event.Event{Kind: event.Injected, ID: id, Bytes: size})
		}
	case "custom", "hookMessage":
		if !message.GetBool("excludeFromContext") {
			d.injected(id, message.Get("content"))
		}
	case "branchSummary", "compactionSummary":
		d.injected(id, message.Get("summary"))
	case "system":
	default:
		d.emit(event.Event{Kind: event.Unknown, Text: "message/" + role})
	}
}

func (d *Decoder) injected(id string, content *fastjson.Value) {
	if text, images := d.content(content); len(text)+len(images) > 0 {
		d.emit(event.Event{Kind: event.Injected, ID: id, Text: string(text), Images: images})
	}
}

func (d *Decoder) user(id, branch string, message *fastjson.Value) {
	content, images := d.content(message.Get("content"))
	raw := string(content)
	envelope := Unwrap(raw)

	// Older OpenClaw stores a message again for each retry. Its envelope holds a
	// time or an id, so the same one twice is not a person repeating themselves.
	digest := host.Hash(content)
	retry := envelope.Found && d.State.Failed && digest == d.State.Unanswered
	d.State.Unanswered, d.State.Failed = digest, false

	ev := event.Event{Kind: event.Injected, ID: id, Text: raw, Images: images}
	if !retry && !envelope.Automatic {
		ev.Kind, ev.Branch, ev.Author = event.Prompt, branch, envelope.Author
		ev.Text, ev.Bytes = envelope.Text, max(len(raw)-len(envelope.Text), 0)
	}
	if d.User != nil {
		d.User(message, envelope, &ev)
	}
	source := host.Text(message, "provenance", "sourceTool")
	d.State.Scheduled = ev.Kind == event.Injected && (envelope.Scheduled || source == "heartbeat" || source == "cron")
	if items, inOrder := Queue(raw); len(items) > 0 && (ev.Kind == event.Prompt || !retry && !message.Exists("provenance")) {
		d.queue(message, ev, items, inOrder)
		return
	}
	d.emit(ev)
}

// queue gives each of the joined messages to its sender. The record speaks for the last of them only.
func (d *Decoder) queue(message *fastjson.Value, whole event.Event, items []Queued, inOrder bool) {
	d.State.Scheduled = false
	rest, last := len(whole.Text)+whole.Bytes, items[len(items)-1]
	for i, item := range items {
		envelope := Unwrap(item.Body)
		ev := event.Event{Kind: event.Prompt, Text: envelope.Text, Author: envelope.Author}
		switch meta := message.Get("__openclaw"); {
		case meta.Exists("senderId"): // one person typed all of this
			ev.Author = whole.Author
		case meta != nil:
			ev.Author = event.Author{Name: item.From, Guest: whole.Author.Guest || item.From != last.From}
		case d.User != nil:
			d.User(message, envelope, &ev)
		}
		ev.Author.Name = cmp.Or(ev.Author.Name, item.From)
		ev.Author.Guest = ev.Author.Guest || !inOrder && i < len(items)-1
		if envelope.Automatic {
			ev.Kind, d.State.Scheduled = event.Injected, envelope.Scheduled && len(items) == 1
		}
		if rest -= len(ev.Text); i == 0 {
			ev.ID, ev.Branch = whole.ID, whole.Branch
		}
		if i == len(items)-1 {
			ev.Images, ev.Bytes = whole.Images, max(rest, 0)
		}
		d.emit(ev)
	}
}

// reply emits what the agent said. What it says to a clock is part of no conversation.
func (d *Decoder) reply(text string) {
	if text = said(text); text != "" && !d.State.Scheduled {
		d.emit(event.Event{Kind: event.Reply, Text: text})
	}
}

func (d *Decoder) assistant(id string, message *fastjson.Value) {
	stop, provider := host.Text(message, "stopReason"), host.Text(message, "provider")
	if provider == "openclaw" {
		return // a copy of what the gateway posted, which no model wrote or reads
	}
	cutShort := stop == "error" || stop == "aborted"
	d.model(provider, host.Text(message, "model"))
	if input, generated := usage(message.Get("usage")); input > 0 && !cutShort {
		d.emit(event.Event{Kind: event.Usage, ID: id, Input: input, Generated: generated})
	}
	if d.State.Failed = stop == "error"; !cutShort {
		d.State.Unanswered = 0
	}

	d.reply(host.Text(message, "content"))
	for _, block := range message.GetArray("content") {
		switch host.Text(block, "type") {
		case "text":
			d.reply(host.Text(block, "text"))
		case "toolCall":
			d.call(block, stop, cutShort)
		}
	}

	switch stop {
	case "aborted":
		d.emit(event.Event{Kind: event.Interrupt})
	case "error":
		text := host.Text(message, "errorMessage")
		d.emit(event.Event{Kind: event.Failure, Text: text, Status: Status(cmp.Or(host.Text(message, "errorCode"), text))})
	}
}

func (d *Decoder) call(block *fastjson.Value, stop string, cutShort bool) {
	id, arguments := host.Text(block, "id"), block.Get("arguments")
	tool := Tool(host.Text(block, "name"), arguments)
	d.emit(event.Event{Kind: event.Call, ID: id, Tool: tool})
	switch {
	case cutShort:
		// The host neither runs nor sends a call from a broken reply, so it is no orphan.
		d.emit(event.Event{Kind: event.Result, ID: id, Failed: true, Denied: stop == "aborted"})
	case tool.Kind == event.ToolPlan:
		_, arguments = unwrapCall(host.Text(block, "name"), arguments)
		d.emit(event.Event{Kind: event.Plan, Tasks: tasks(arguments), Whole: true})
	case tool.Name == "message":
		_, arguments = unwrapCall(host.Text(block, "name"), arguments)
		d.reply(d.posted(arguments))
	}
}

// posted gives the text that a call of the message tool puts in this chat.
func (d *Decoder) posted(arguments *fastjson.Value) string {
	action := cmp.Or(host.Text(arguments, "action"), "send")
	target := firstText(arguments, "target", "to", "channelId")
	elsewhere := d.Chat != "" && strings.HasPrefix(target, "channel:") && target != "channel:"+d.Chat
	if elsewhere || action != "send" && action != "reply" && action != "thread-reply" {
		return ""
	}
	return firstText(arguments, "message", "text", "content", "caption")
}

// usage prefers OpenClaw's own figure for the context, since the plain fields are
// sums when a provider makes several passes for one reply.
func usage(v *fastjson.Value) (input, generated int) {
	if input = v.GetInt("contextUsage", "promptTokens"); input > 0 {
		return input, max(v.GetInt("contextUsage", "totalTokens")-input, 0)
	}
	return v.GetInt("input") + v.GetInt("cacheRead") + v.GetInt("cacheWrite"), max(v.GetInt("output"), 0)
}

// Status gives the HTTP status that an error message starts with, or 0.
func Status(message string) int {
	digits := len(message) - len(strings.TrimLeft(message, "0123456789"))
	if status, err := strconv.Atoi(message[:digits]); err == nil && status >= 400 && status < 600 {
		return status
	}
	return 0
}

// content gives the text and images of a string or a list of blocks. The text is
// valid until the next call.
func (d *Decoder) content(content *fastjson.Value) ([]byte, []event.Image) {
	if text := content.GetStringBytes(); text != nil {
		return text, nil
	}
	var images []event.Image
	d.output = d.output[:0]
	for _, block := range content.GetArray() {
		if host.Text(block, "type") == "image" {
			images = append(images, host.InlineImage(block.GetStringBytes("data")))
		} else if text := block.GetStringBytes("text"); len(text) > 0 {
			if len(d.output) > 0 {
				d.output = append(d.output, '\n')
			}
			d.output = append(d.output, text...)
		}
	}
	return d.output, images
}

// Words gives the text of a message as it is stored.
func Words(message *fastjson.Value) string {
	text, _ := new(Decoder).content(message.Get("content"))
	return string(text)
}

// Attachments decodes the images in a message's content.
func Attachments(content *fastjson.Value) []host.Attachment {
	var attachments []host.Attachment
	for _, block := range content.GetArray() {
		if host.Text(block, "type") == "image" {
			attachments = append(attachments, host.InlineAttachment(host.Text(block, "mimeType"), block.GetStringBytes("data")))
		}
	}
	return attachments
}
