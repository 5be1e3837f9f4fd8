package openclaw

import (
	"cmp"
	"encoding/base64"
	"path/filepath"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
)

type readState struct {
	Log pilog.State `json:"log"`
	// Facts is what the index and the settings said at the latest read.
	Facts event.Facts `json:"facts"`
	// Channel is where the latest prompt came from. It outranks the index, because
	// the command line, the web chat and direct messages can share one session.
	Channel string `json:"channel,omitzero"`
	Opened  bool   `json:"opened,omitzero"`
	// OnClaude is the size of the latest request, if Claude Code made it.
	OnClaude int `json:"on_claude,omitzero"`
}

// reader adds what is OpenClaw's own to the entries that pilog decodes, from either kind of store.
type reader struct {
	adapter *Adapter
	ref     host.Ref
	state   *readState
	emit    func(*event.Event)
	log     pilog.Decoder
	// settings is read on first use.
	settings *config
}

func (a *Adapter) newReader(ref host.Ref, state *readState, emit func(*event.Event)) *reader {
	r := &reader{adapter: a, ref: ref, state: state, emit: emit}
	r.log = pilog.Decoder{State: &state.Log, User: r.user, Emit: func(ev *event.Event) {
		r.noteShrinking(ev)
		emit(ev)
	}}
	return r
}

// describe reports the session's entry in the index, if that says something new.
func (r *reader) describe(facts event.Facts) {
	if facts != r.state.Facts {
		r.state.Facts = facts
		facts.Channel = cmp.Or(r.state.Channel, facts.Channel)
		r.report(facts)
	}
}

func (r *reader) report(facts event.Facts) {
	r.emit(&event.Event{Kind: event.Described, Facts: facts})
}

func (r *reader) entry(entry *fastjson.Value) {
	if _, _, ok := pilog.Header(entry); ok && r.state.Facts.Workspace == "" {
		r.report(event.Facts{Workspace: host.Text(entry, "cwd")})
	}
	r.log.Chat = r.state.Facts.Chat
	r.log.Entry(entry)
}

func (r *reader) user(message *fastjson.Value, envelope pilog.Envelope, ev *event.Event) {
	meta := message.Get("__openclaw")
	provenance := host.Text(message, "provenance", "kind")
	if len(ev.Images) == 0 {
		ev.Images = r.images(meta.GetArray("media"))
	}
	if meta == nil && provenance == "" {
		if envelope.Group && !r.state.Facts.Group {
			r.report(event.Facts{Group: true, SharedMemory: true, Title: envelope.Title})
		}
		ev.Author.Guest = (ev.Author.Guest || r.state.Facts.Group) && !r.isOwner(ev.Author.ID)
		return
	}

	// These records say who sent them, so a member cannot pose as the owner by their wording.
	*ev = event.Event{Kind: event.Prompt, ID: ev.ID, Branch: ev.Branch, Images: ev.Images, Text: pilog.Words(message)}
	sender, role := host.Text(meta, "senderId"), r.state.Facts.Role
	owner := meta.GetBool("senderIsOwner")
	switch {
	case message.GetBool("excludeFromContext"):
		*ev = event.Event{Kind: event.Injected, ID: ev.ID}
	case meta.Exists("beforeAgentRunBlocked"), pilog.ByHost(ev.Text):
		ev.Kind = event.Injected
	case role != "" && sender == "" && !r.state.Opened:
		ev.Author = event.Author{Name: string(role) + " task", Guest: true}
	case provenance != "" && provenance != "external_user", sender == "" && !meta.Exists("transport", "clients") && envelope.Automatic:
		ev.Kind = event.Injected
	default:
		ev.Author = event.Author{ID: sender, Name: cmp.Or(host.Text(meta, "senderName"), host.Text(meta, "senderUsername"))}
		ev.Author.Guest = !owner && (meta.Exists("senderIsOwner") || sender != "" || r.state.Facts.Group)
		// A message that the bot only overhears is stored under its id and sender.
		keepOwnWords(ev, strings.TrimPrefix(ev.Text, "#"+host.Text(meta, "transport", "messageId")+" "+ev.Author.Name+": "))
		if sender != "" || !strings.HasPrefix(host.Text(message, "idempotencyKey"), "followup-collect:") {
			r.arrivedBy(meta.Get("transport"))
		}
	}
	r.state.Opened = true
}

// keepOwnWords leaves in a prompt's text only the sender's words in body. The rest still takes room.
func keepOwnWords(prompt *event.Event, body string) {
	own := pilog.OwnWords(body)
	prompt.Text, prompt.Bytes = own, prompt.Bytes+max(len(prompt.Text)-len(own), 0)
}

// isOwner goes by the gateway's settings, for the older records that do not say.
func (r *reader) isOwner(sender string) bool {
	stateDir := stateDirOf(r.ref.Path)
	if sender == "" || stateDir == "" {
		return false
	}
	if r.settings == nil {
		settings, _ := readConfig(r.adapter.configPath(stateDir)) // settings that cannot be read name no owner
		r.settings = &settings
	}
	return r.settings.isOwner(r.state.Facts.Channel, sender)
}

// arrivedBy follows a direct session from channel to channel. A group stays where its members are.
func (r *reader) arrivedBy(transport *fastjson.Value) {
	channel := channelName(host.Text(transport, "channel"))
	if channel == "" {
		channel = "cli"
		if transport.Exists("clients") {
			channel = "web"
		}
	}
	if channel != r.state.Channel && !r.state.Facts.Group && r.state.Facts.Role == "" {
		r.state.Channel = channel
		r.report(event.Facts{Channel: channel})
	}
}

// images measures the files that came with a message. One that has since been
// deleted still counts, at its recorded size if there is one.
func (r *reader) images(media []*fastjson.Value) []event.Image {
	var images []event.Image
	for _, item := range media {
		if host.Text(item, "kind") != "image" && !strings.HasPrefix(host.Text(item, "contentType"), "image/") {
			continue
		}
		path := host.Text(item, "path")
		stateDir := stateDirOf(r.ref.Path)
		if file, ok := strings.CutPrefix(cmp.Or(path, host.Text(item, "url")), "media://inbound/"); ok && stateDir != "" {
			path = filepath.Join(stateDir, "media", "inbound", filepath.Base(file))
		} else if path != "" && !filepath.IsAbs(path) {
			path = filepath.Join(host.Text(item, "workspaceDir"), path)
		}
		image := host.FileImage(path)
		image.Bytes = cmp.Or(image.Bytes, base64.StdEncoding.EncodedLen(max(item.GetInt("sizeBytes"), 0)))
		images = append(images, image)
	}
	return images
}
