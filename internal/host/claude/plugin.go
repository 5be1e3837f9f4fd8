package claude

import (
	"os"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

// PluginEnabled implements [host.Pluggable]. The plugin may come from any marketplace.
func (a *Adapter) PluginEnabled() bool {
	dir, _ := os.Getwd()
	for name, enabled := range a.settingsFor(dir).EnabledPlugins {
		if enabled && strings.HasPrefix(name, "ctxkeel@") {
			return true
		}
	}
	return false
}

// HasOwnHooks implements [host.Pluggable].
func (a *Adapter) HasOwnHooks() bool {
	var file struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	_ = host.DecodeFile(a.settingsPath(), &file) // the host runs no hook from a broken file either
	for _, groups := range file.Hooks {
		for _, group := range groups {
			for _, handler := range group.Hooks {
				if isOurHook(handler.Command) {
					return true
				}
			}
		}
	}
	return false
}
