package opencode

import (
	"errors"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/shim"
)

// Hook implements [host.Hooks].
func (a *Adapter) Hook(payload []byte) (host.Call, error) {
	call, err := shim.Decode(Name, payload, describeTool)
	if err != nil || call.Signal.Moment == "" {
		return call, err
	}
	if call.Ref.ID == "" {
		return host.Call{}, errors.New("the plugin's signal names no session")
	}
	// A plugin is not told which database its host uses.
	roots := a.Roots()
	if call.Ref.Path = roots[0]; len(roots) > 1 {
		call.Ref.Path = roots[max(0, slices.IndexFunc(roots, func(path string) bool { return holdsSession(path, call.Ref.ID) }))]
	}
	// In OpenCode 1 it does not learn a model's size before the first request. In 2 it
	// is told the size, but not the settings that say where the host compacts.
	facts := &call.Signal.Facts
	if facts.Channel = "cli"; facts.Model != "" && facts.CompactsAt == 0 {
		a.measureModel(facts, facts.Size > 0)
	}
	if prompt := &call.Signal.Event; call.Signal.Moment == event.Prompted {
		if typed, ok := a.commandsIn(facts.Dir).typed(prompt.Text); ok {
			prompt.Text, prompt.Bytes = typed, prompt.Bytes+max(0, len(prompt.Text)-len(typed))
			call.Signal.Can &^= event.CanRefuse
		}
	}
	return call, nil
}
