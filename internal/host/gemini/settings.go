package gemini

import (
	"cmp"
	"errors"
	"path/filepath"
	"runtime"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

const (
	settingsFile   = "settings.json"
	usualThreshold = 0.5
)

// settings is the part of settings.json that bears on us.
type settings struct {
	Model       struct{ CompressionThreshold float64 }
	Context     struct{ FileName any }
	HooksConfig struct {
		Enabled  *bool
		Disabled []string
	}
	Security struct{ FolderTrust struct{ Enabled *bool } }
	MCP      struct{ Allowed, Excluded []string }
}

// settings lays the project's file over the user's, and the system's over both. project may be empty.
func (a *Adapter) settings(project string) (settings, error) {
	var s settings
	err := host.DecodeFile(a.path(settingsFile), &s)
	disabled := s.HooksConfig.Disabled // these lists add up
	for _, layer := range []string{projectSettings(project), a.systemSettings()} {
		s.HooksConfig.Disabled = nil
		err = errors.Join(err, host.DecodeFile(layer, &s))
		disabled = append(disabled, s.HooksConfig.Disabled...)
	}
	s.HooksConfig.Disabled = disabled
	return s, err
}

func projectSettings(project string) string {
	if project == "" {
		return ""
	}
	return filepath.Join(project, ".gemini", settingsFile)
}

func (a *Adapter) systemSettings() string {
	usual := "/etc/gemini-cli/settings.json"
	switch runtime.GOOS {
	case "darwin":
		usual = "/Library/Application Support/GeminiCli/settings.json"
	case "windows":
		usual = `C:\ProgramData\gemini-cli\settings.json`
	}
	return cmp.Or(a.env.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), usual)
}

func (s *settings) ruleFiles() []string {
	listed, ok := s.Context.FileName.([]any)
	if !ok {
		listed = []any{s.Context.FileName}
	}
	var names []string
	for _, item := range listed {
		if file, _ := item.(string); file != "" {
			names = append(names, file)
		}
	}
	if len(names) == 0 {
		return []string{"GEMINI.md"}
	}
	return names
}
