// Package shim is the bridge to the hosts that have JavaScript plugins.
package shim

import (
	_ "embed" // for bridge.js
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

//go:embed bridge.js
var bridge string

const (
	banner       = "// Written by `ctxkeel init`, which replaces it. `ctxkeel uninstall` removes it.\n"
	bridgeImport = ` from "../shim/bridge.js";`
	placeholder  = `{ exe: "ctxkeel", tools: [] }`
)

// Bundle makes one file of a plugin's source, with the bridge in place of the line
// that imports it. The bridge's own exports go, since a host may take every export
// for a plugin.
func Bundle(source string, kit host.Kit) ([]byte, error) {
	before, after, ok := strings.Cut(source, bridgeImport)
	if !ok {
		return nil, errors.New("the plugin does not import the bridge")
	}
	before = before[:max(strings.LastIndex(before, "import "), 0)]

	tools := json.RawMessage(kit.Tools)
	if len(tools) == 0 {
		tools = json.RawMessage("[]")
	}
	settings, err := json.Marshal(map[string]any{"exe": kit.Exe, "tools": tools})
	if err != nil {
		return nil, fmt.Errorf("encode the tools: %w", err)
	}
	inlined := strings.Replace(strings.ReplaceAll(bridge, "\nexport ", "\n"), placeholder, string(settings), 1)
	return []byte(banner + before + inlined + after), nil
}
