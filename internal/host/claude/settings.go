package claude

import (
	"path/filepath"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

// settings is the part of the host's settings that bears on ctxkeel.
type settings struct {
	DisableAllHooks bool            `json:"disableAllHooks"`
	EnabledPlugins  map[string]bool `json:"enabledPlugins"`
}

func (a *Adapter) settingsPath() string { return filepath.Join(a.configDir(), "settings.json") }

// settingsPaths lists the user's settings and those of the project at dir, if any. A later one outranks an earlier.
func (a *Adapter) settingsPaths(dir string) []string {
	paths := []string{a.settingsPath()}
	if dir != "" {
		paths = append(paths, filepath.Join(dir, ".claude", "settings.json"), filepath.Join(dir, ".claude", "settings.local.json"))
	}
	return paths
}

func (a *Adapter) settingsFor(dir string) settings {
	var merged settings
	for _, path := range a.settingsPaths(dir) {
		_ = host.DecodeFile(path, &merged) // the host skips a broken file too
	}
	return merged
}
