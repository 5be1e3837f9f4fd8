package codex

import (
	"cmp"

	"github.com/pelletier/go-toml/v2"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

const (
	settingsFile = "config.toml"
	hooksFile    = "hooks.json"
)

// settings is the part of config.toml that bears on us.
type settings struct {
	Features struct {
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

// hooksOff allows for the feature's older name.
func (s *settings) hooksOff() bool {
	return host.IsOff(cmp.Or(s.Features.Hooks, s.Features.CodexHooks))
}

func decodeSettings(doc []byte, into any) error {
	const maxMarks = 10_000 // the host adds a few for each project that it is trusted in
	if err := splice.CheckTOML(doc, maxMarks); err != nil {
		return err
	}
	return toml.Unmarshal(prose.WithoutBOM(doc), into)
}

func readSettings(path string, into any) error {
	return host.ReadSettings(path, func(doc []byte) error { return decodeSettings(doc, into) })
}
