package monitor

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/memory"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// Project is a folder that agents work in, with its settings.
type Project struct {
	// Dir is empty for a session that names no folder.
	Dir, Name string
	// Workspace says that the memory files are in Dir, and Hosted that a host keeps its own there.
	Workspace, Hosted bool
	// Trusted says that the project's pinned rules and blocking settings count.
	Trusted bool
	Config  *config.Config
	// ConfigErr names the settings that were skipped.
	ConfigErr error

	m      *Monitor
	loaded time.Time
	rules  sync.Map // a stamp of rules files to their []drift.Rule
}

// Project gives the project that dir lies in.
func (m *Monitor) Project(dir string) *Project { return m.project(dir, false) }

// HostedProject gives the project at dir, which a host keeps as its agent's workspace.
func (m *Monitor) HostedProject(dir string) *Project { return m.project(dir, true) }

func (m *Monitor) project(dir string, hosted bool) *Project {
	// A long-running view sees a change of settings within this time.
	const fresh = 10 * time.Second
	key := dir
	if hosted {
		key += "\x00hosted"
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.projects[key]; p != nil && m.Now().Sub(p.loaded).Abs() < fresh {
		return p
	}
	p := &Project{Dir: dir, Workspace: hosted, Hosted: hosted, Trusted: hosted, m: m, loaded: m.Now()}
	if !hosted && filepath.IsAbs(dir) {
		p.Dir, p.Workspace = m.root(filepath.Clean(dir))
		p.Trusted = p.Workspace && m.trusts(p.Dir)
	}
	p.Name = cmp.Or(filepath.Base(p.Dir), ".")
	if p.Name == "." {
		p.Name = "project"
	}
	sources := config.Sources{Flags: m.Flags, User: m.SettingsPath(), Trusted: p.Trusted, Hosts: m.HostNames()}
	if p.Workspace {
		sources.Project = p.Dir
	}
	p.Config, p.ConfigErr = config.Load(sources)
	if m.projects == nil {
		m.projects = map[string]*Project{}
	}
	m.projects[key] = p
	return p
}

// root finds the workspace or checkout that holds dir. Outside both a folder stands for itself.
func (m *Monitor) root(dir string) (root string, workspace bool) {
	if memory.IsWorkspace(dir) {
		return dir, true
	}
	for up := dir; up != m.Env.Home && up != filepath.Dir(up); up = filepath.Dir(up) {
		if _, err := os.Lstat(filepath.Join(up, ".git")); err == nil {
			return up, up != dir && memory.IsWorkspace(up)
		}
		if _, err := os.Lstat(filepath.Join(up, config.ProjectFile)); err == nil {
			return up, true
		}
		if up != dir && memory.IsWorkspace(up) && m.trusts(up) {
			return up, true
		}
	}
	return dir, false
}

func (m *Monitor) trusts(dir string) bool { return !store.Touched(m.trustPath(dir)).IsZero() }

func (m *Monitor) trustPath(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return m.Store.InData("trusted", store.Key(filepath.Base(dir), dir))
}

// Trust records that this user made or approved the workspace at dir.
func (m *Monitor) Trust(dir string) error {
	m.mu.Lock()
	clear(m.projects)
	m.mu.Unlock()
	file := store.Document{Path: m.trustPath(dir), Version: 1}
	return file.Save(map[string]string{"dir": dir})
}

// Distrust undoes [Monitor.Trust].
func (m *Monitor) Distrust(dir string) error { return os.RemoveAll(m.trustPath(dir)) }

// Folder is where the project's memory files are.
func (p *Project) Folder() memory.Folder {
	if p.Workspace {
		return p.folderAt(p.Dir)
	}
	return p.ownFolder()
}

// Folders lists every folder that may hold memory files of the project's owner.
func (p *Project) Folders() []memory.Folder {
	if !p.Workspace {
		return []memory.Folder{p.ownFolder()}
	}
	return []memory.Folder{p.Folder(), p.privateFolder(), p.ownFolder()}
}

// privateFolder is outside what a host's memory search shows to every channel.
func (p *Project) privateFolder() memory.Folder {
	folder := p.Folder()
	folder.Sub = "private"
	return folder
}

// ownFolder is the project's place in our data, which no clone can write.
func (p *Project) ownFolder() memory.Folder {
	return p.folderAt(p.m.Store.InData("projects", store.Key(p.Name, p.Dir)))
}

func (p *Project) folderAt(root string) memory.Folder {
	return memory.Folder{Root: root, Locks: p.m.Store.NoteLocks(), Project: p.Name}
}

// Write runs a write that the user asked for, which makes the project a workspace.
// One that arrived with memory files stays as trusted as it was.
func (p *Project) Write(write func(memory.Folder) error) error {
	if err := write(p.folderAt(p.Dir)); err != nil || p.Workspace && !p.Hosted {
		return err
	}
	return p.m.Trust(p.Dir)
}

// GitMode resolves the git setting for this project.
func (p *Project) GitMode() string {
	switch {
	case !p.Workspace || p.Config.Git == config.GitAuto && !p.Hosted:
		return config.GitOff
	case p.Config.Git == config.GitAuto:
		return config.GitCommit
	}
	return p.Config.Git
}

// Places is which memory files one session reads and writes.
type Places struct {
	// Notes takes its summaries and the facts drawn from them.
	Notes memory.Folder
	// State holds the state that is saved on purpose. Drafts holds guesses, handoffs and checkpoints.
	State, Drafts memory.Folder
	// Pins is where pinned rules are read from. New ones go to the first.
	Pins []memory.Folder
}

// Places gives the files of a session that is the owner's, and that no group can see into.
func (p *Project) Places() Places {
	shared := p.Folder()
	places := Places{Notes: shared, State: shared, Drafts: shared, Pins: []memory.Folder{p.ownFolder()}}
	if p.Trusted {
		places.Pins = []memory.Folder{shared, p.ownFolder()}
	}
	return places
}

// Places keeps a group's state and rules apart from everybody's, and a private
// session's words out of the memory that groups can search.
func (s *Session) Places() Places {
	p, facts := s.Project, s.State.Facts
	places := p.Places()
	private := p.privateFolder()
	switch {
	case facts.Group:
		own := p.folderAt(s.m.Store.InData("groups", store.Key(s.Ref.Host, Name(s.Ref), p.Dir)))
		places.State, places.Drafts, places.Pins = own, own, []memory.Folder{own}
		if p.Config.Private(facts.Chat, s.Ref.Key, facts.Channel) {
			places.Notes = private
		}
	case facts.SharedMemory:
		places.Notes, places.Drafts = private, private
		if p.Trusted {
			places.Pins = append([]memory.Folder{private}, places.Pins...)
		}
	}
	return places
}
