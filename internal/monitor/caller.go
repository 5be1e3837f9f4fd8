package monitor

import (
	"context"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// An MCP call does not always say which session makes it, and the server's
// environment goes stale. But the hook that precedes the call knows.

func (m *Monitor) callerFile(name string) store.Document {
	return store.Document{Path: m.Store.InCache("callers", store.Key("call", name)), Version: 1}
}

func (s *Session) noteCaller(callID string) {
	for _, name := range []string{callID, s.Project.Dir} {
		if file := s.m.callerFile(name); name != "" {
			_ = file.Save(s.Ref) // without it the newest session here is taken
		}
	}
}

// Caller finds the session behind a tool call, from the call's id or the session's, either of which may be empty.
func (m *Monitor) Caller(ctx context.Context, callID, sessionID string) (host.Ref, error) {
	const recent = 30 * time.Second
	var ref host.Ref
	if file := m.callerFile(callID); callID != "" && file.Load(&ref) == nil {
		return ref, nil
	}
	if sessionID != "" {
		if ref, err := m.named(ctx, sessionID); err == nil {
			return ref, nil
		}
	}
	if file := m.callerFile(m.Project(m.Dir).Dir); m.Now().Sub(store.Touched(file.Path)).Abs() < recent && file.Load(&ref) == nil {
		return ref, nil
	}
	return m.Find(ctx, "")
}

// Hear adds what a plugin says of the session at this moment.
func (s *Session) Hear(facts session.Facts) {
	s.record.hear(&session.Signal{Facts: facts}, s.snapshot.State.Facts)
	s.settle()
}
