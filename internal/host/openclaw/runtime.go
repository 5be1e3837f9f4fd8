package openclaw

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// The runtimes that the gateway can hand a turn to, besides its own.
const (
	claudeCLI = "claude-cli"
	codex     = "codex"
)

// Adopt implements [host.Driver]. The plugin knows who speaks and keeps the chat's work, so the other host's hooks
// only guard its tools, as in a sub-agent. Its compaction, which the gateway does not report, counts as the chat's.
func (a *Adapter) Adopt(call *host.Call) {
	unattended := call.Ref.Host == codex || call.Ref.Host == "claude-code" && strings.HasPrefix(a.env.Getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk")
	if !unattended || a.env.Getenv("OPENCLAW_CLI") == "" { // the gateway sets it for all that it starts
		return
	}
	signal := &call.Signal
	if signal.Facts.Role == "" && (signal.Moment == event.Compacting || signal.Moment == event.Compacted) {
		if chat, ok := a.chatOnClaude(call.Ref.ID); ok {
			call.Ref, signal.Facts = chat, keyFacts(chat.Key)
			signal.Can, signal.Unrecorded = signal.Can&^event.CanNotify, true
			return
		}
	}
	signal.Facts.Role, signal.Facts.SharedMemory = event.RoleSubagent, true
}

// chatOnClaude finds the chat that a session of Claude Code serves.
func (a *Adapter) chatOnClaude(session string) (chat host.Ref, found bool) {
	stores, _ := filepath.Glob(filepath.Join(a.Roots()[0], "*", "agent", databaseName))
	for _, path := range stores {
		db, err := openDatabase(context.Background(), path)
		if err != nil {
			continue
		}
		// Without an answer, the chat learns of the compaction from its next reply's size.
		_ = db.Query("SELECT session_key, current_session_id FROM session_nodes WHERE instr(entry_json, ?1) LIMIT 1", func(row sqlitero.Row) error {
			chat = host.Ref{Host: name, Key: row.ColumnText(0), ID: row.ColumnText(1), Path: path}
			return nil
		}, `"`+claudeCLI+`":"`+session+`"`)
		db.Close()
	}
	return chat, chat.ID != ""
}

// noteShrinking reports a compaction of Claude Code's, which leaves no trace in the gateway's records but a smaller request.
func (r *reader) noteShrinking(ev *event.Event) {
	before := r.state.OnClaude
	switch {
	case ev.Kind == event.Usage && r.state.Log.Provider == claudeCLI:
		if r.state.OnClaude = ev.Input; ev.Input < before*3/4 {
			r.emit(&event.Event{Kind: event.Compaction, At: ev.At})
		}
	case ev.Kind == event.Usage, ev.Kind == event.Compaction, ev.Kind == event.Reset:
		r.state.OnClaude = 0
	}
}

// runtimes lists the other runtimes that the settings can hand a turn to.
func (c config) runtimes() (ids []string) {
	choices := slices.Collect(maps.Values(c.Models.Providers))
	for _, agent := range slices.Concat([]agentConfig{c.Agents.Defaults.agentConfig}, c.Agents.List, slices.Collect(maps.Values(c.Agents.Entries))) {
		choices = slices.AppendSeq(choices, maps.Values(agent.Models))
		for _, model := range agent.modelNames() {
			provider, _, _ := strings.Cut(model, "/")
			chosen := agent.Models[model].AgentRuntime.ID + c.Agents.Defaults.Models[model].AgentRuntime.ID + c.Models.Providers[provider].AgentRuntime.ID
			if provider == claudeCLI {
				ids = append(ids, claudeCLI)
			} else if provider == "openai" && chosen == "" && c.Models.Providers[provider].BaseURL == "" {
				ids = append(ids, codex)
			}
		}
	}
	for _, choice := range choices {
		ids = append(ids, choice.AgentRuntime.ID)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return slices.Contains([]string{"", "auto", "default", name, "pi"}, id) })
}

func (agent agentConfig) modelNames() []string {
	var model struct {
		Primary   string
		Fallbacks []string
	}
	if json.Unmarshal(agent.Model, &model.Primary) != nil {
		_ = json.Unmarshal(agent.Model, &model) // the host reports a setting that is neither
	}
	return append(model.Fallbacks, model.Primary)
}

// checkRuntimes says what a chat gets, and lacks, on each runtime in use.
func (a *Adapter) checkRuntimes(settings config) (problems []host.Problem) {
	const builtIn = `for all of it, set the model's agentRuntime.id to "openclaw"`
	for _, id := range settings.runtimes() {
		problem := host.Problem{What: "on the " + id + " runtime, which ctxkeel has not been tested with, tool results are not guarded", Fix: builtIn, Warning: true}
		switch claudeSettings, _ := disk.Read(filepath.Join(a.env.Dir("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")); {
		case id == codex:
			problem.What = "on the codex runtime, chats get levels, pins and their work back, and results of OpenClaw's tools are guarded; " +
				"results of Codex's own tools are left to Codex's cap, and a failed summary is not replaced"
		case id == claudeCLI && strings.Contains(string(claudeSettings), pluginID):
			problem.What = "on the claude-cli runtime, chats get levels, pins and their work back, and Claude Code's hooks guard tool results; " +
				"tool calls are not counted, so there are no zones or drift signals"
		case id == claudeCLI:
			problem.What = "on the claude-cli runtime, chats get levels and pins, but no tool result is guarded, and the work comes back a turn after a compaction"
			problem.Fix = "run: ctxkeel init claude-code"
		}
		problems = append(problems, problem)
	}
	return problems
}
