// Package project says which project a folder is, and so where a session's words may go.
//
// Start at [Registry.At] and [Project.Places].
package project

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// Registry finds one user's projects. It is safe for concurrent use.
type Registry struct {
	Env   host.Env
	Hosts host.List
	Store storage.Store
	Flags config.Flags
	Now   func() time.Time

	mu       sync.Mutex
	projects map[Key]*Project
}

// SettingsPath is the user's settings file.
func (r *Registry) SettingsPath() string {
	return filepath.Join(r.Env.Dir("XDG_CONFIG_HOME", ".config"), "ctxkeel", "config.toml")
}

// At gives the project that dir lies in. The empty dir has the user's own settings.
func (r *Registry) At(dir string) *Project { return r.Open(Key{Dir: dir}) }

// Of gives the project that a session works in.
func (r *Registry) Of(facts event.Facts) *Project {
	return r.Open(Key{Dir: cmp.Or(facts.Workspace, facts.Dir), Hosted: facts.Workspace != ""})
}

// Key is enough to find a project again.
type Key struct {
	Dir string `json:"dir"`
	// Hosted says that a host keeps Dir as its agent's workspace.
	Hosted bool `json:"hosted,omitzero"`
}

// Open gives the project that a key names.
func (r *Registry) Open(key Key) *Project {
	// A long-running view sees a change of settings within this time.
	const fresh = 10 * time.Second
	dir, hosted := key.Dir, key.Hosted
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.projects[key]; p != nil && r.Now().Sub(p.loaded).Abs() < fresh {
		return p
	}
	p := &Project{Dir: dir, Workspace: hosted, Hosted: hosted, Trusted: hosted, registry: r, loaded: r.Now()}
	if !hosted && filepath.IsAbs(dir) {
		p.Dir, p.Workspace = r.root(filepath.Clean(dir))
		p.Trusted = p.Workspace && r.trusts(p.Dir)
	}
	p.Name = cmp.Or(filepath.Base(p.Dir), ".")
	if p.Name == "." {
		p.Name = "project"
	}
	sources := config.Sources{Flags: r.Flags, User: r.SettingsPath(), Trusted: p.Trusted, Hosts: r.Hosts.Names()}
	if p.Workspace {
		sources.Project = p.Dir
	}
	p.Config, p.ConfigErr = config.Load(sources)
	if r.projects == nil {
		r.projects = map[Key]*Project{}
	}
	r.projects[key] = p
	return p
}

// root finds the workspace or checkout that holds dir. Outside both a folder stands for itself.
func (r *Registry) root(dir string) (root string, workspace bool) {
	if notes.IsWorkspace(dir) {
		return dir, true
	}
	for up := dir; up != r.Env.Home && up != filepath.Dir(up); up = filepath.Dir(up) {
		if _, err := os.Lstat(filepath.Join(up, ".git")); err == nil {
			return up, up != dir && notes.IsWorkspace(up)
		}
		if _, err := os.Lstat(filepath.Join(up, config.ProjectFile)); err == nil {
			return up, true
		}
		if up != dir && notes.IsWorkspace(up) && r.trusts(up) {
			return up, true
		}
	}
	return dir, false
}

func (r *Registry) trusts(dir string) bool { return !storage.Touched(r.trustFile(dir).Path).IsZero() }

func (r *Registry) trustFile(dir string) *storage.Document {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return r.Store.Document(storage.Trusted, storage.Key(filepath.Base(dir), dir))
}

// Trust records that this user made or approved the workspace at dir.
func (r *Registry) Trust(dir string) error {
	r.mu.Lock()
	clear(r.projects)
	r.mu.Unlock()
	return r.trustFile(dir).Save(map[string]string{"dir": dir})
}

// Distrust undoes [Registry.Trust].
func (r *Registry) Distrust(dir string) error { return os.RemoveAll(r.trustFile(dir).Path) }
