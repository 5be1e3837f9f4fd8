package shim

import (
	"encoding/json"
	"fmt"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/regular"
	"github.com/ctxkeel/ctxkeel/internal/session"
)

const version = 1

// signal is the Signal type of bridge.js.
type signal struct {
	Version            int
	Event              string
	Moment             session.Moment
	Can                []string
	Session, Key, Path string
	Facts              session.Facts
	Fresh, Unattended  bool
	RequestBytes       int `json:"request_bytes"`

	ID, Text string
	Bytes    int
	Images   []image
	Author   session.Author
	Tool     struct {
		Name  string
		Input json.RawMessage
	}
	Failed, Nested, Manual bool
	Status                 int
}

type image struct{ Data, Path, Type string }

// Decode translates what bridge.js sent. describe gives a call in the host's
// terms; its input may be nil. The adapter completes the Ref where the plugin
// cannot know all of it.
func Decode(hostName string, payload []byte, describe func(name string, input *fastjson.Value) session.Tool) (host.Call, error) {
	var s signal
	if err := host.CheckValues(payload); err != nil {
		return host.Call{}, err
	}
	if err := json.Unmarshal(payload, &s); err != nil {
		return host.Call{}, fmt.Errorf("decode the plugin's signal: %w", err)
	}
	if s.Version != version {
		return host.Call{}, fmt.Errorf("the plugin's signal has version %d, not %d; run `ctxkeel init %s`", s.Version, version, hostName)
	}
	call := host.Call{
		Event: s.Event,
		Ref:   host.Ref{Host: hostName, ID: s.Session, Key: s.Key, Path: s.Path},
		Signal: session.Signal{
			Moment: s.Moment, Can: abilities(s.Can), Facts: s.Facts,
			Fresh: s.Fresh, Unattended: s.Unattended, RequestBytes: s.RequestBytes,
		},
		Original: s.attachments,
		Encode:   encode,
	}
	ev := &call.Signal.Event
	*ev = session.Event{ID: s.ID, Bytes: max(s.Bytes, 0), Author: s.Author, Failed: s.Failed, Nested: s.Nested, Manual: s.Manual, Status: s.Status}
	for _, img := range s.Images {
		ev.Images = append(ev.Images, img.measure())
	}
	if s.Tool.Name != "" {
		input, _ := host.Parse(nil, s.Tool.Input) // absent input is nil
		ev.Tool = describe(s.Tool.Name, input)
	}
	switch s.Moment {
	case session.Prompted, session.Requesting:
		if s.Moment == session.Prompted || s.Text != "" || len(s.Images) > 0 {
			ev.Kind, ev.Text = session.Prompt, s.Text
		}
	case session.Calling:
		ev.Kind = session.Call
	case session.Returned:
		ev.Kind, ev.Output = session.Result, []byte(s.Text)
	case session.Failed:
		ev.Kind, ev.Text = session.Failure, s.Text
	case session.Compacted:
		ev.Text = s.Text
	case session.Started, session.Compacting, session.Stopped, session.Polled:
	default:
		call.Signal = session.Signal{}
	}
	return call, nil
}

func abilities(names []string) session.Ability {
	var can session.Ability
	for _, name := range names {
		switch name {
		case "inject":
			can |= session.CanInject
		case "notify":
			can |= session.CanNotify
		case "refuse":
			can |= session.CanRefuse
		case "replace":
			can |= session.CanReplace
		case "steer":
			can |= session.CanSteer
		case "compact":
			can |= session.CanCompact
		}
	}
	return can
}

func (i image) measure() session.Image {
	if i.Data == "" {
		return host.FileImage(i.Path)
	}
	return host.InlineImage([]byte(i.Data))
}

func (s *signal) attachments() []host.Attachment {
	var list []host.Attachment
	for _, img := range s.Images {
		if img.Data != "" {
			list = append(list, host.InlineAttachment(img.Type, []byte(img.Data)))
		} else if data, err := regular.ReadUpTo(img.Path, host.MaxRecord); err == nil && len(data) > 0 {
			list = append(list, host.Attachment{MediaType: img.Type, Data: data})
		}
	}
	return list
}

func encode(answer session.Answer) []byte {
	if answer == (session.Answer{}) {
		return nil
	}
	text, _ := json.Marshal(answer) // strings and a bool always encode
	return text
}
