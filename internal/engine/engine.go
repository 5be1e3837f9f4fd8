// Package engine is the one pipeline: lock a session, read what is new, fold it, decide, act, save.
//
// Start at [Engine.Hook] for the hot path, and [Engine.View] for reading.
package engine

import (
	"path/filepath"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/engine/outbox"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// Engine runs one user's sessions through the pipeline. It is safe for concurrent use.
type Engine struct {
	Env      host.Env
	Hosts    host.List
	Store    storage.Store
	Projects *project.Registry
	Outbox   *outbox.Box
	// Dir is the folder that the command runs in.
	Dir string
	Now func() time.Time
	// Decided is given a hook's answer before that is marked as delivered, for a caller
	// whose deadline may pass while it is. It may be nil.
	Decided func(answer []byte)
	// Print, which may be nil, hands the host an answer that must arrive before it is marked as delivered.
	// The hook gives that answer back all the same.
	Print func(answer []byte) error
}

// New returns an engine that keeps its files where env says. It does no work.
func New(env host.Env, hosts host.List, dir string) *Engine {
	store := storage.Store{
		Data:  filepath.Join(env.Dir("XDG_STATE_HOME", ".local", "state"), "ctxkeel"),
		Cache: filepath.Join(env.Dir("XDG_CACHE_HOME", ".cache"), "ctxkeel"),
	}
	e := &Engine{Env: env, Hosts: hosts, Store: store, Dir: dir, Now: time.Now}
	now := func() time.Time { return e.Now() }
	e.Projects = &project.Registry{Env: env, Hosts: hosts, Store: store, Now: now}
	e.Outbox = &outbox.Box{Store: store, Now: now}
	return e
}

// Here gives the project that the command runs in.
func (e *Engine) Here() *project.Project { return e.Projects.At(e.Dir) }

// Log records a fault for doctor.
func (e *Engine) Log(hostName, during string, cause error) {
	const longest = 600
	e.Store.Log(storage.Fault{At: e.Now(), Host: redact.Excerpt(hostName, 40), During: redact.Excerpt(during, 40), Cause: redact.Excerpt(cause.Error(), longest)})
}
