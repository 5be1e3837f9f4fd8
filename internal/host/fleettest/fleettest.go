// Package fleettest fills a scratch home with invented sessions, for testing whatever watches many.
package fleettest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxkeel/ctxkeel/internal/host/recordtest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

type object = map[string]any

// Fleet is the sessions under one home. It is for one goroutine.
type Fleet struct {
	tb      testing.TB
	home    string
	gateway *sqlite3.Conn
}

// New returns a fleet with no sessions.
func New(tb testing.TB, home string) *Fleet { return &Fleet{tb: tb, home: home} }

// ID makes a session id from any name.
func ID(name string) string {
	sum := sha256.Sum256([]byte(name))
	sum[6] = sum[6]&0x0f | 0x40 // a UUID of version 4
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// Claude starts a session in a project under the home. Its records bear the time of their writing.
func (f *Fleet) Claude(name, project string) *Transcript {
	id, dir := ID(name), filepath.Join(f.home, project)
	testenv.Check(f.tb, os.MkdirAll(dir, 0o700))
	return start(f.tb, f.home, &recordtest.Log{ID: id, Dir: dir, Version: "2.1.19", Live: true})
}

// Channel is an OpenClaw session in a Discord channel.
type Channel struct{ *recordtest.Log }

// Workspace is where the OpenClaw agent keeps its memory.
func (f *Fleet) Workspace() string { return filepath.Join(f.home, ".openclaw", "workspace") }

// Discord starts a session in the OpenClaw agent's database, which stays open as in a running gateway.
func (f *Fleet) Discord(channel string) *Channel {
	path := filepath.Join(f.home, ".openclaw", "agents", "main", "agent", "openclaw-agent.sqlite")
	if f.gateway == nil {
		testenv.Check(f.tb, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.MkdirAll(f.Workspace(), 0o700)))
		f.gateway = testenv.Must(sqlite3.Open(path))(f.tb)
		f.tb.Cleanup(func() { testenv.Check(f.tb, f.gateway.Close()) })
		testenv.Check(f.tb, f.gateway.Exec("PRAGMA journal_mode=WAL"))
	}
	log := &recordtest.Log{
		Host: "openclaw", ID: ID(channel), Path: path, Conn: f.gateway, Model: model, Stem: ID(channel), Clock: time.Now(), Live: true,
		Key:   "agent:main:discord:channel:" + channel,
		Entry: object{"contextTokens": 200_000, "channel": "discord", "chatType": "channel", "systemPromptReport": object{"workspaceDir": f.Workspace()}},
	}
	return &Channel{log.Start(f.tb)}
}

// Turn adds a message, and the answer to a request of so many tokens.
func (c *Channel) Turn(text string, tokens int) *Channel {
	c.Tokens = tokens
	c.Prompt(text)
	c.Reply("Done.")
	return c
}
