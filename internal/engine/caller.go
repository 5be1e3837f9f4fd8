package engine

import "github.com/ctxkeel/ctxkeel/internal/storage"

// An MCP call does not always say which session makes it, and the server's
// environment goes stale. But the hook that precedes the call knows.

// CallerFile names the session behind a call's id, or behind the latest call in a project's folder.
func CallerFile(store storage.Store, name string) *storage.Document {
	return store.Document(storage.Callers, storage.Key("call", name))
}

func noteCaller(s *Session, callID string) {
	for _, name := range []string{callID, s.Project.Dir} {
		if file := CallerFile(s.engine.Store, name); name != "" {
			_ = file.Save(s.Ref) // without it the newest session here is taken
		}
	}
}
