package fleettest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host/recordtest"
)

const model = "claude-sonnet-4-5"

// Transcript is a Claude Code session, whose steps can be chained.
type Transcript struct {
	*recordtest.Log
	// ID is what ctxkeel calls it, which for a sub-agent is not the id in its records.
	ID string

	climbed int
}

// Numbered starts the nth session under home, working in dir. Its clock moves only by its Tick.
func Numbered(tb testing.TB, home, dir string, n int) *Transcript {
	id := fmt.Sprintf("%08x-7c1e-4b52-9d3a-%012d", uint32(n+1)*0x9e3779b1, n)
	return start(tb, home, &recordtest.Log{ID: id, Dir: dir, Version: "2.1.358", Clock: time.Now(), Tokens: 18_000})
}

func start(tb testing.TB, home string, log *recordtest.Log) *Transcript {
	log.Host, log.Model, log.Stem = "claude-code", model, log.ID
	log.Path = filepath.Join(home, ".claude", "projects", "-"+filepath.Base(log.Dir), log.ID+".jsonl")
	return &Transcript{Log: log.Start(tb), ID: log.ID}
}

// Subagent starts a sub-agent of the session.
func (t *Transcript) Subagent(name string) *Transcript { return t.Spawn("a" + ID(name)[:6]) }

// Spawn is [Transcript.Subagent] with a chosen id.
func (t *Transcript) Spawn(agent string) *Transcript {
	return &Transcript{Log: t.Log.Subagent(agent), ID: "agent-" + agent}
}

// Prompt adds something that the user typed.
func (t *Transcript) Prompt(text string) *Transcript {
	t.Log.Prompt(text)
	return t
}

// Say adds an answer to a request of so many tokens.
func (t *Transcript) Say(text string, tokens int) *Transcript {
	t.Tokens = tokens
	t.Log.Reply(text)
	return t
}

// Reply is [Transcript.Say] where the words don't matter.
func (t *Transcript) Reply(tokens int) *Transcript { return t.Say("Done.", tokens) }

// Run adds a shell command and its output, in answer to a request of so many tokens.
func (t *Transcript) Run(tokens int, command, output string) *Transcript {
	t.Tokens = tokens
	t.Shell(command, output, false)
	return t
}

// Climb adds so many different commands, over which the context grows from one size to another.
func (t *Transcript) Climb(from, to, steps int) *Transcript {
	for i := range steps {
		t.climbed++
		t.Run(from+(to-from)*(i+1)/steps, fmt.Sprint("go test ./part", t.climbed), fmt.Sprint("ok part", t.climbed))
	}
	return t
}

// Use adds a call of Bash with a command, or of another tool with a path, whose result is about tokens long.
func (t *Transcript) Use(tool, on string, tokens int) *Transcript {
	input := object{"file_path": filepath.Join(t.Dir, on)}
	if tool == "Bash" {
		input = object{"command": on}
	}
	t.Call(tool, input, strings.Repeat("one more line of the output here\n", tokens/9+1))
	t.Tokens += tokens
	return t
}

// Compact adds a compaction with its summary.
func (t *Transcript) Compact(summary string) *Transcript {
	t.Log.Compact(summary)
	t.Tokens = 27_000
	return t
}

// Fail adds the provider's refusal of a request.
func (t *Transcript) Fail(message string) *Transcript {
	t.Refuse(0, message)
	return t
}

// Jam adds prompts that the provider refuses as too large, until the session is stuck.
func (t *Transcript) Jam() *Transcript {
	for range 3 {
		t.Prompt("Carry on.").Refuse(413, `API Error: 413 {"error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}`)
	}
	return t
}

// Age makes the session's file seem last written so long ago.
func (t *Transcript) Age(by time.Duration) *Transcript {
	t.Log.Age(by)
	return t
}
