package claude

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
	"github.com/ctxkeel/ctxkeel/plugin"
)

func TestInitCanSetTheModuleUp(t *testing.T) {
	if !strings.Contains(plugin.Module, asInPlugin) {
		t.Errorf("the module lacks %s", asInPlugin)
	}
}

func TestPluginHasEveryHook(t *testing.T) {
	var file struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	testenv.Check(t, json.Unmarshal(hosttest.Content(t, filepath.Join(testenv.Root(t), "plugin/hooks/hooks.json")), &file))
	if diff := cmp.Diff(slices.Sorted(slices.Values(hookEvents())), slices.Sorted(maps.Keys(file.Hooks))); diff != "" {
		t.Errorf("events (-init +plugin/hooks/hooks.json):\n%s", diff)
	}
	for event, groups := range file.Hooks {
		if command := groups[0].Hooks[0].Command; !strings.Contains(command, "ctxkeel hook "+Name+" --plugin ") || strings.HasPrefix(command, standDown) != isRelayed(event) {
			t.Errorf("%s runs %s", event, command)
		}
	}
}
