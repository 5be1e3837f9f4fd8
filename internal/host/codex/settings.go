package codex

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"github.com/pelletier/go-toml/v2"
)

const (
	settingsFile = "config.toml"
	hooksFile    = "hooks.json"
)

// settings is the part of config.toml that bears on us.
type settings struct {
	CompactLimit int `toml:"model_auto_compact_token_limit"`
	Features     struct {
		Hooks      *bool
		CodexHooks *bool `toml:"codex_hooks"`
	}
	Hooks struct {
		State map[string]struct {
			Enabled     *bool
			TrustedHash string `toml:"trusted_hash"`
		}
	}
}

func off(setting *bool) bool { return setting != nil && !*setting }

func decodeSettings(doc []byte, into any) error {
	return toml.Unmarshal(bytes.TrimPrefix(doc, []byte("\uFEFF")), into)
}

func readSettings(path string, into any) error {
	doc, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return decodeSettings(doc, into)
}

// compactLimit gives the point to which the user has moved compaction, or 0.
func compactLimit(path string) int {
	var s settings
	doc, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(doc, []byte("model_auto_compact_token_limit")) || decodeSettings(doc, &s) != nil {
		return 0
	}
	return s.CompactLimit
}
