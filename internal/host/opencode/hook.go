package opencode

import (
	"errors"
	"slices"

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
	// Nor does it learn a model's size before the first request.
	facts := &call.Signal.Facts
	if facts.Channel = "cli"; facts.Model != "" && facts.Size == 0 && facts.CompactsAt == 0 {
		a.measureModel(facts)
	}
	return call, nil
}
