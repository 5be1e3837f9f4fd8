package claude

import (
	"cmp"
	"path/filepath"
	"strconv"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// settings is the part of the host's settings that bears on ctxkeel.
type settings struct {
	AutoCompactWindow  int             `json:"autoCompactWindow"`
	AutoCompactEnabled *bool           `json:"autoCompactEnabled"`
	DisableAllHooks    bool            `json:"disableAllHooks"`
	EnabledPlugins     map[string]bool `json:"enabledPlugins"`
}

func (a *Adapter) settingsPath() string { return filepath.Join(a.configDir(), "settings.json") }

// settingsFor merges the user's settings with those of the project at dir, if any.
func (a *Adapter) settingsFor(dir string) settings {
	paths := []string{a.settingsPath()}
	if dir != "" {
		paths = append(paths, filepath.Join(dir, ".claude", "settings.json"), filepath.Join(dir, ".claude", "settings.local.json"))
	}
	var merged settings
	for _, path := range paths {
		_ = host.DecodeFile(path, &merged) // the host skips a broken file too
	}
	return merged
}

func (a *Adapter) readSettings(facts *event.Facts) {
	s := a.settingsFor(facts.Dir)
	facts.Window = s.AutoCompactWindow
	if host.IsOff(s.AutoCompactEnabled) {
		facts.CompactsAt = event.Never
	}
}

// readVariables applies the variables that move compaction. Hooks inherit the host's environment.
func (a *Adapter) readVariables(facts *event.Facts) {
	const outputReserve = 20_000
	if window, err := strconv.Atoi(a.env.Getenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW")); err == nil && window > 0 {
		facts.Window = window
	}
	if percent, err := strconv.Atoi(a.env.Getenv("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")); err == nil && percent > 0 && facts.Size > 0 {
		working := cmp.Or(min(facts.Window, facts.Size), window(facts.Model, facts.Size))
		facts.CompactsAt = min((working-outputReserve)*percent/100, compactsAt(facts.Model, working))
	}
	for _, variable := range []string{"DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"} {
		if off, _ := strconv.ParseBool(a.env.Getenv(variable)); off {
			facts.CompactsAt = event.Never
		}
	}
}
