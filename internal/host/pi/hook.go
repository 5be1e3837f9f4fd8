package pi

import (
	"errors"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
	"github.com/ctxkeel/ctxkeel/internal/host/shim"
)

// Hook implements [host.Hooks].
func (a *Adapter) Hook(payload []byte) (host.Call, error) {
	call, err := shim.Decode(Name, payload, pilog.Tool)
	if err != nil || call.Signal.Moment == "" {
		return call, err
	}
	if call.Ref.ID == "" || call.Ref.Path == "" {
		return host.Call{}, errors.New("the extension's signal names no session")
	}
	signal := &call.Signal
	signal.Facts.Channel = "cli"
	a.placeCompaction(&signal.Facts)
	switch signal.Event.Kind {
	case event.Prompt:
		unwrap(&signal.Event)
	case event.Failure:
		signal.Event.Status = pilog.Status(signal.Event.Text)
	default:
		for _, message := range signal.Context {
			for i := range message {
				if message[i].Kind == event.Prompt {
					unwrap(&message[i])
				}
			}
		}
	}
	return call, nil
}
