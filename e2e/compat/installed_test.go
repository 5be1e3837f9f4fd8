//go:build unix

package compat_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestInstalledHookLines(t *testing.T) {
	for host, settings := range map[string]string{"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini-cli": ".gemini/settings.json"} {
		t.Run(host, func(t *testing.T) {
			s := start(t, host)
			path := filepath.Join(s.Home, settings)
			s.Write(path, sample(s.Box, host+".json"))

			// The binary that the line names is gone, and the new one is on PATH.
			s.Env = append(s.Env, "PATH="+sandbox.Program("")+":"+filepath.Dir(sandbox.Binary()))
			s.Compact()
			answer := s.Exec(strings.NewReader(s.Payload(sandbox.Compacted, "")), nil, sandbox.Program("sh"), "-c", s.HookLine(settings))
			testenv.Holds(t, s.Harmless(answer), "[State Anchor]", task)

			s.Must("init", "--yes", host)
			fresh := sandbox.New(t)
			fresh.Must("init", "--yes", host)
			if got, want := strings.Count(s.Read(path), "hook "+host), strings.Count(fresh.Read(filepath.Join(fresh.Home, settings)), "hook "+host); got != want {
				t.Errorf("init over the old lines left %d, not %d", got, want)
			}

			s.Write(path, sample(s.Box, host+".json"))
			s.Must("uninstall", "--yes", host)
			wantNo(t, s.Read(path), "ctxkeel")
		})
	}
}

// A plugin stays as it was installed when the binary is upgraded.
func TestAnInstalledPluginsSignal(t *testing.T) {
	s := start(t, "pi")
	testenv.Holds(t, s.Hook("pi", sample(s.Box, "signal.json")), `{"inject":`, task)
}

func TestAnInstalledPluginsRelay(t *testing.T) {
	s := start(t, "pi")
	line := strings.ReplaceAll(sample(s.Box, "signal.json"), "\n", "") + "\n"
	testenv.Holds(t, s.Exec(strings.NewReader(line), nil, s.Argv("relay", "pi")...).Stdout, `{"inject":`, task, "}\n")
}
