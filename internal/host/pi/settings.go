package pi

import (
	"cmp"
	"path/filepath"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

const (
	// usualReserve is how far below the window the host compacts.
	usualReserve = 16_384
	// customSize is the context of a model that the user lists without one.
	customSize = 128_000
)

// settings is the part of the host's settings that bears on ctxkeel.
type settings struct {
	SessionDir string
	Extensions []string
	Compaction struct {
		Enabled        *bool
		ReserveTokens  *int
		ModelOverrides map[string]struct{ ReserveTokens *int }
	}
}

func (a *Adapter) settingsPath() string { return filepath.Join(a.agentDir(), "settings.json") }

// settingsFor merges the user's settings with those of the project at dir, if any.
func (a *Adapter) settingsFor(dir string) settings {
	var merged settings
	_ = host.DecodeFile(a.settingsPath(), &merged) // the host skips a broken file too
	if dir != "" {
		_ = host.DecodeFile(filepath.Join(dir, ".pi", "settings.json"), &merged)
	}
	return merged
}

// listedSize gives the context that the user's own list of models states, or 0.
func (a *Adapter) listedSize(provider, model string) int {
	type entry struct {
		ID            string
		ContextWindow int
	}
	var list struct {
		Providers map[string]struct {
			Models         []entry
			ModelOverrides map[string]entry
		}
	}
	_ = host.DecodeFile(filepath.Join(a.agentDir(), "models.json"), &list)
	size := list.Providers[provider].ModelOverrides[model].ContextWindow
	for _, listed := range list.Providers[provider].Models {
		if listed.ID == model {
			return cmp.Or(size, listed.ContextWindow, customSize)
		}
	}
	return size
}

// placeCompaction adds to facts where the settings make the host compact.
func (a *Adapter) placeCompaction(facts *event.Facts) {
	s := a.settingsFor(facts.Dir).Compaction
	stated := cmp.Or(s.ModelOverrides[facts.Provider+"/"+facts.Model].ReserveTokens, s.ReserveTokens)
	switch reserve := *cmp.Or(stated, new(usualReserve)); {
	case host.IsOff(s.Enabled):
		facts.CompactsAt = event.Never
	case facts.Size > 0:
		facts.CompactsAt = max(facts.Size-reserve, 1)
	case stated != nil:
		facts.Reserve = max(reserve, 1)
	}
}
