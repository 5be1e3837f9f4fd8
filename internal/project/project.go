package project

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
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

	registry *Registry
	loaded   time.Time
	rules    sync.Map // a stamp of rules files to their []drift.Rule
}

// Folder is where the project's memory files are.
func (p *Project) Folder() notes.Folder {
	if p.Workspace {
		return p.folderAt(p.Dir)
	}
	return p.ownFolder()
}

// Folders lists every folder that may hold memory files of the project's owner.
func (p *Project) Folders() []notes.Folder {
	if !p.Workspace {
		return []notes.Folder{p.ownFolder()}
	}
	return []notes.Folder{p.Folder(), p.PrivateFolder(), p.ownFolder()}
}

// PrivateFolder is outside what a host's memory search shows to every channel.
func (p *Project) PrivateFolder() notes.Folder {
	folder := p.Folder()
	folder.Sub = "private"
	return folder
}

// ownFolder is the project's place in our data, which no clone can write.
func (p *Project) ownFolder() notes.Folder {
	return p.folderAt(p.registry.Store.Path(storage.Projects, storage.Key(p.Name, p.Dir)))
}

func (p *Project) folderAt(root string) notes.Folder {
	return notes.Folder{Root: root, Locks: p.registry.Store.Path(storage.NoteLocks), Project: p.Name}
}

// Write runs a write that the user asked for, which makes the project a workspace.
// One that arrived with memory files stays as trusted as it was.
func (p *Project) Write(write func(notes.Folder) error) error {
	if err := write(p.folderAt(p.Dir)); err != nil || p.Workspace && !p.Hosted {
		return err
	}
	return p.registry.Trust(p.Dir)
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

// Key finds the project again.
func (p *Project) Key() Key { return Key{Dir: p.Dir, Hosted: p.Hosted} }

// Shown gives a path as it is best shown: relative to the project, if it is inside.
func (p *Project) Shown(path string) string {
	if relative, err := filepath.Rel(p.Dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// Notes lists the memory files of the project's owner.
func (p *Project) Notes() []string {
	var paths []string
	for _, folder := range p.Folders() {
		files, _ := folder.Files()
		paths = append(paths, files...)
	}
	return paths
}
