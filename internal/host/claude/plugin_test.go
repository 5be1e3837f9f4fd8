package claude

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func readInCheckout(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testenv.Root(t), path))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestPluginHasTheSkillAndTheModule(t *testing.T) {
	for source, copied := range map[string]string{"internal/ui/tools/SKILL.md": "plugin/skills/ctxkeel/SKILL.md", "internal/host/claude/module.js": "plugin/hooks/module.js"} {
		if diff := cmp.Diff(string(readInCheckout(t, source)), string(readInCheckout(t, copied))); diff != "" {
			t.Errorf("run: cp %s %s\n%s", source, copied, diff)
		}
	}
	if !strings.Contains(moduleSource, asInPlugin) {
		t.Error("init cannot set the module up")
	}
}

func TestPluginHasEveryHook(t *testing.T) {
	var file struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	if err := json.Unmarshal(readInCheckout(t, "plugin/hooks/hooks.json"), &file); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(hookEvents())), slices.Sorted(maps.Keys(file.Hooks))); diff != "" {
		t.Errorf("events (-init +plugin/hooks/hooks.json):\n%s", diff)
	}
	for event, groups := range file.Hooks {
		if command := groups[0].Hooks[0].Command; !strings.Contains(command, "ctxkeel hook "+Name+" --plugin ") || strings.HasPrefix(command, standDown) != isRelayed(event) {
			t.Errorf("%s runs %s", event, command)
		}
	}
}
