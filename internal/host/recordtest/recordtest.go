// Package recordtest writes invented sessions in each host's format.
package recordtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

type object = map[string]any

// A Log is one session's records. Fill in its fields, then call [Log.Start].
type Log struct {
	Host, ID string
	// Path is its transcript or database, and Dir the agent's folder.
	Path, Dir      string
	Model, Version string
	// Key and Entry are OpenClaw's name for the session and what it keeps about it.
	Key   string
	Entry map[string]any
	// Stem starts the id of each record.
	Stem string
	// Clock is the time of the latest record. Each one moves it on by Tick or, if Live, to the present.
	Clock time.Time
	Tick  time.Duration
	Live  bool
	// Tokens is the size of each request from now on, and Generated that of its answer.
	Tokens, Generated int
	// Conn, if set, is the database, held open. Otherwise each record opens it anew.
	Conn *sqlite3.Conn

	tb      testing.TB
	format  format
	agent   string
	records int
}

// Start writes what the host writes when a session begins.
func (l *Log) Start(tb testing.TB) *Log {
	tb.Helper()
	formats := map[string]format{"claude-code": claude{l}, "codex": codex{l}, "gemini-cli": gemini{l}, "openclaw": pi{l}, "opencode": opencode{l}, "pi": pi{l}}
	if l.tb, l.format = tb, formats[l.Host]; l.format == nil {
		tb.Fatalf("no format for the host %q", l.Host)
	}
	testenv.Check(tb, os.MkdirAll(filepath.Dir(l.Path), 0o755))
	l.format.open()
	return l
}

// InDatabase reports whether the host keeps its records in SQLite.
func (l *Log) InDatabase() bool { return filepath.Ext(l.Path) != ".jsonl" }

// Prompt records what the user typed.
func (l *Log) Prompt(text string) { l.format.prompt(text) }

// Reply records the model's words.
func (l *Log) Reply(text string) { l.format.reply(text) }

// Shell records a command and its output.
func (l *Log) Shell(command, output string, failed bool) {
	l.format.shell(l.callID(), command, output, failed)
}

// Compact records a compaction.
func (l *Log) Compact(summary string) { l.format.compact(summary) }

// Claude Code's records are the fullest, so tests of other kinds of record use them alone.

// Call records any tool call of Claude Code, and its result.
func (l *Log) Call(tool string, input map[string]any, output string) {
	claude{l}.use(l.callID(), tool, input, output, false)
}

// Refuse records a provider's error in Claude Code.
func (l *Log) Refuse(status int, message string) {
	claude{l}.add("assistant", object{
		"isApiErrorMessage": true, "apiErrorStatus": status, "errorDetails": message,
		"message": object{"id": l.id(0), "role": "assistant", "model": "<synthetic>", "content": block("text", message)},
	})
}

// Subagent starts a sub-agent of a Claude Code session.
func (l *Log) Subagent(agent string) *Log {
	child := *l
	child.Path = filepath.Join(strings.TrimSuffix(l.Path, ".jsonl"), "subagents", "agent-"+agent+".jsonl")
	child.agent, child.Stem, child.records = agent, l.Stem+agent, 0
	return child.Start(l.tb)
}

// Append adds text to the transcript.
func (l *Log) Append(text string) {
	l.tb.Helper()
	file, err := os.OpenFile(l.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	testenv.Check(l.tb, err)
	_, err = file.WriteString(text)
	testenv.Check(l.tb, errors.Join(err, file.Close()))
}

// Age makes the session's file seem last written so long ago.
func (l *Log) Age(by time.Duration) {
	testenv.Check(l.tb, os.Chtimes(l.Path, time.Time{}, time.Now().Add(-by)))
}

func (l *Log) line(record object) { l.Append(encode(record) + "\n") }

// sql runs statements, in which each %s stands for a quoted value.
func (l *Log) sql(statements string, values ...any) {
	l.tb.Helper()
	conn := l.Conn
	if conn == nil {
		conn = testenv.Must(sqlite3.Open(l.Path))(l.tb)
		defer conn.Close()
	}
	testenv.Check(l.tb, conn.BusyTimeout(2*time.Minute)) // the background indexer may be reading
	quoted := make([]any, len(values))
	for i, value := range values {
		quoted[i] = sqlite3.Quote(value)
	}
	testenv.Check(l.tb, conn.Exec("PRAGMA synchronous=OFF;"+fmt.Sprintf(statements, quoted...)))
}

// next moves on to a new record, and gives its id.
func (l *Log) next() string {
	l.records++
	if l.Clock = l.Clock.Add(l.Tick).UTC(); l.Live {
		l.Clock = time.Now().UTC()
	}
	return l.id(0)
}

func (l *Log) id(back int) string { return fmt.Sprintf("%s%08d", l.Stem, l.records-back) }

func (l *Log) callID() string { return "call" + l.next() }

func encode(value any) string {
	encoded, _ := json.Marshal(value) // plain values always encode
	return string(encoded)
}
