package shim

import (
	"encoding/json"
	"fmt"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

const version = 1

// signal is the Signal type of bridge.js.
type signal struct {
	Version            int
	Event              string
	Moment             event.Moment
	Can                []string
	Session, Key, Path string
	Facts              event.Facts
	Clipped            bool
	Fresh, Unattended  bool
	Tentative          bool
	Messages           []message
	RequestBytes       int `json:"request_bytes"`

	ID, Text string
	Bytes    int
	Images   []image
	Author   event.Author
	Tool     struct {
		Name  string
		Input json.RawMessage
	}
	Failed, Nested, Manual bool
	Status                 int
}

type image struct {
	Data, Path, Type string
	Bytes            int
}

// Decode translates what bridge.js sent. describe gives a call in the host's
// terms; its input may be nil. The adapter completes the Ref where the plugin
// cannot know all of it.
func Decode(hostName string, payload []byte, describe func(name string, input *fastjson.Value) event.Tool) (host.Call, error) {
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
		Signal: event.Signal{
			Moment: s.Moment, Can: abilities(s.Can), Facts: s.Facts,
			Fresh: s.Fresh, Clipped: s.Clipped, Unattended: s.Unattended, RequestBytes: s.RequestBytes,
		},
		Original: s.attachments,
		Encode:   encode,
	}
	ev := &call.Signal.Event
	*ev = event.Event{ID: s.ID, Bytes: max(s.Bytes, 0), Author: s.Author, Failed: s.Failed, Nested: s.Nested, Manual: s.Manual, Status: s.Status}
	ev.Images = measureAll(s.Images)
	if s.Tool.Name != "" {
		input, _ := host.Parse(nil, s.Tool.Input) // absent input is nil
		ev.Tool = describe(s.Tool.Name, input)
	}
	switch s.Moment {
	case event.Prompted, event.Requesting:
		if s.Moment == event.Prompted || s.Text != "" || len(s.Images) > 0 {
			ev.Kind, ev.Text = event.Prompt, s.Text
		}
	case event.Calling:
		ev.Kind = event.Call
	case event.Returned:
		ev.Kind, ev.Output = event.Result, []byte(s.Text)
	case event.Failed:
		ev.Kind, ev.Text = event.Failure, s.Text
	case event.Compacted:
		ev.Text = s.Text
	case event.Crowded:
		call.Signal.Tentative = s.Tentative
		for i := range s.Messages {
			call.Signal.Context = append(call.Signal.Context, s.Messages[i].events(describe))
		}
	case event.Started, event.Compacting, event.Stopped, event.Polled:
	default:
		call.Signal = event.Signal{}
	}
	return call, nil
}

func abilities(names []string) (can event.Ability) {
	named := map[string]event.Ability{
		"inject":  event.CanInject,
		"notify":  event.CanNotify,
		"refuse":  event.CanRefuse,
		"replace": event.CanReplace,
		"steer":   event.CanSteer,
		"compact": event.CanCompact,
		"trim":    event.CanTrim,
		"supply":  event.CanSupply,
		"keep":    event.CanKeep,
	}
	for _, name := range names {
		can |= named[name]
	}
	return can
}

func (i image) measure() event.Image {
	if i.Bytes > 0 {
		return event.Image{Bytes: i.Bytes}
	}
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
		} else if data, err := disk.ReadUpTo(img.Path, host.MaxRecord); err == nil && len(data) > 0 {
			list = append(list, host.Attachment{MediaType: img.Type, Data: data})
		}
	}
	return list
}

func encode(answer event.Answer) []byte {
	if answer == (event.Answer{}) {
		return nil
	}
	text, _ := json.Marshal(answer) // plain values always encode
	return text
}
