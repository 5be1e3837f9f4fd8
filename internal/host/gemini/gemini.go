// Package gemini translates the Gemini CLI.
package gemini

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

const name = "gemini-cli"

// Adapter is the Gemini CLI of one user.
type Adapter struct{ env host.Env }

// New returns the adapter for the user of env.
func New(env host.Env) *Adapter { return &Adapter{env: env} }

// Info implements [host.Adapter].
func (*Adapter) Info() host.Info {
	return host.Info{
		Name: name, Title: "Gemini CLI", Program: "gemini", Launch: "gemini --prompt-interactive=",
		Resume: func(ref host.Ref) string { return "gemini --resume " + host.Quote(ref.ID) },
		Traits: event.Traits{
			Size:       contextSize,
			CompactsAt: func(_ string, window int) int { return int(float64(window) * usualThreshold) },
			// It may compress inside a tool loop, but goes by the previous request, so it never makes room for a result.
			KeepsTail:        true,
			MaxResultBytes:   64 << 10,
			SpawnTool:        "invoke_agent",
			BlindToSubagents: true,
			CompactCommand:   "/compress",
			ResetCommand:     "/clear",
		},
	}
}

// contextSize is built into the CLI, which records none.
func contextSize(model string) int {
	if strings.HasPrefix(model, "gemma-4") {
		return 256_000
	}
	return 1 << 20
}

// Roots implements [host.Source].
func (a *Adapter) Roots() []string { return []string{a.path("tmp")} }

// Sessions implements [host.Source].
func (*Adapter) Sessions(ctx context.Context, path string) ([]host.Ref, error) {
	return host.Transcripts(ctx, name, path, func(file string) (id string, err error) {
		_, err = host.Sniff(ctx, file, func(record *fastjson.Value) bool {
			if isHeader(record) {
				id = host.Text(record, "sessionId")
			}
			return true
		})
		return id, err
	})
}

func isHeader(record *fastjson.Value) bool {
	return record.Exists("sessionId") && record.Exists("projectHash")
}

// projectOf gives the folder that a session works in, which is noted beside its chats folder.
func projectOf(transcript string) string {
	root, _ := disk.Read(filepath.Join(filepath.Dir(chatsOf(transcript)), ".project_root"))
	return strings.TrimSpace(string(root))
}

// chatsOf allows for a sub-agent's file, which is one folder deeper.
func chatsOf(transcript string) string {
	dir := filepath.Dir(transcript)
	if filepath.Base(filepath.Dir(dir)) == "chats" {
		return filepath.Dir(dir)
	}
	return dir
}

// Rules implements [host.Source].
func (a *Adapter) Rules() host.RuleLayout {
	s, _ := a.settings("") // Check reports a file that does not parse
	layout := host.RuleLayout{Names: s.ruleFiles(), Parents: true, Nested: true, Imports: true}
	for _, file := range layout.Names {
		layout.Global = append(layout.Global, a.path(file))
	}
	return layout
}

func (a *Adapter) path(elem ...string) string {
	return filepath.Join(a.env.Dir("GEMINI_CLI_HOME"), ".gemini", filepath.Join(elem...))
}
