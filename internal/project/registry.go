// Package project says which project a folder is, which decides where a session's words may go.
//
// Start at [Registry.At] and [Project.Places].
package project

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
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

// Open gives the project that a key names. It writes nothing.
func (r *Registry) Open(key Key) *Project {
	// A long-running view sees a change of settings within this time.
	const fresh = 10 * time.Second
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.projects[key]; p != nil && r.Now().Sub(p.loaded).Abs() < fresh {
		return p
	}
	p := &Project{Dir: key.Dir, Hosted: key.Hosted, registry: r, loaded: r.Now()}
	if p.identity = (identity{ID: key.Dir, Main: key.Dir}); filepath.IsAbs(key.Dir) {
		r.locate(p)
	}
	describe(p)
	if r.projects == nil {
		r.projects = map[Key]*Project{}
	}
	r.projects[key] = p
	return p
}

func (r *Registry) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.projects)
}

// locate moves p.Dir up to the top of its project, and identifies that.
func (r *Registry) locate(p *Project) {
	given := filepath.Clean(p.Dir)
	dir := resolved(given)
	root, top := r.root(dir)
	if p.Hosted {
		root = dir
	}
	p.checkout = checkoutAt(root, top)
	if p.Hosted && p.checkout.worktree != "" { // two agents' workspaces share nothing
		p.checkout = checkoutAt(root, "")
	}
	gone := !exists(dir)
	if lost := top != "" && p.checkout.git == ""; !p.Hosted && (gone || lost) {
		if !gone {
			dir = root
		}
		if known, at, found := r.remembered(dir); found {
			if p.identity, p.checkout, p.Dir, p.lost = known, at, at.dir, true; at.worktree == "" {
				p.Dir = known.Main
			}
			return
		}
	}
	spelled := root
	if given != dir && !p.Hosted {
		spelled, _ = r.root(given)
	}
	switch {
	case p.Hosted:
		p.spelled = p.Dir
	case gone: // perhaps a worktree that was inside its repository's folder
		p.Dir, p.spelled = root, given
	case resolved(spelled) == root:
		p.Dir, p.spelled = spelled, spelled
	case spelled == given: // a link to a folder within
		p.Dir, p.spelled = root, given
	default:
		p.Dir = root
	}
	p.identity, _, p.unsettled = r.identify(p.checkout, p.spelled, p.Hosted)
}

// root finds the top of the project that holds dir, and of the checkout that holds that, if one does.
// A folder with settings or memory files of its own is a project. Outside any, a folder stands for itself.
func (r *Registry) root(dir string) (root, top string) {
	var passed []string
	home := resolved(r.Env.Home)
	if notes.KeptIn(dir) {
		root = dir
	}
	// A home folder kept in git does not make all that is in it one project.
	for up := dir; up != home && up != r.Env.Home && up != filepath.Dir(up); up = filepath.Dir(up) {
		if exists(filepath.Join(up, ".git")) {
			return cmp.Or(root, up), up
		}
		if root == "" && (hasSettings(up) || r.wasTrusted(up) && notes.KeptIn(up)) {
			root = up
		}
		passed = append(passed, up)
	}
	for _, up := range passed {
		if root != "" {
			break
		}
		if r.chosen(up) {
			root = up
		}
	}
	return cmp.Or(root, dir), ""
}

func (r *Registry) chosen(dir string) bool {
	known, _, found := r.follow(byBirth, disk.Birth(dir))
	if !found {
		known, _, _ = r.follow(byPath, dir)
		return known.Chosen && known.Main == dir
	}
	return known.Chosen
}

func hasSettings(dir string) bool { return dir != "" && exists(filepath.Join(dir, config.ProjectFile)) }

// SettingsDir gives the folder for the settings of a project at dir: its counterpart in the main checkout, if there is one.
func (r *Registry) SettingsDir(dir string) string {
	_, top := r.root(resolved(dir))
	if c := checkoutAt(resolved(dir), top); c.worktree != "" && c.main != c.git && exists(c.main) {
		return c.main
	}
	return dir
}

// Trust records whether this user approves of the settings and pinned rules of the project at dir.
func (r *Registry) Trust(ctx context.Context, dir string, trusted bool) error {
	r.forget() // its settings file may be new
	return r.At(dir).amend(ctx, func(known *identity) {
		if known.Trust = ""; trusted {
			known.Trust = trustAll
		}
	})
}

// All lists the projects that have been recorded, each where it was last seen.
func (r *Registry) All() (projects []*Project) {
	for _, file := range r.Store.Documents(storage.Identities) {
		if p := (&Project{registry: r, lost: true}); file.Load(&p.identity) == nil {
			p.Dir = p.identity.Main
			describe(p)
			projects = append(projects, p)
		}
	}
	return projects
}

// GroupFolders lists the folders of every group chat.
func (r *Registry) GroupFolders() []notes.Folder {
	return foldersIn(r.At(""), r.Store.Path(storage.Groups))
}

// Successor gives the ID of the project that now holds what was stored under key, which is an ID or a
// path that was once a project of its own. It has that project take in the path's notes.
func (r *Registry) Successor(ctx context.Context, key string) (string, error) {
	if !filepath.IsAbs(key) || r.identityFile(key).Load(new(identity)) == nil {
		return key, nil
	}
	if known, _, found := r.follow(byPath, key); found {
		return known.ID, nil
	}
	p := r.At(key)
	if exists(key) && p.spelled != key { // a host's workspace, inside something else
		p = r.Open(Key{Dir: key, Hosted: true})
	}
	return p.ID, p.Note(ctx)
}
