package project

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Project is a repository with all its worktrees, or else a plain folder, as seen from one of its checkouts.
type Project struct {
	// ID is the same from every worktree, by every path and after a rename. It is no path to open.
	ID string
	// Dir is the top of this checkout, or empty for a session that names no folder. Name is the repository's.
	Dir, Name string
	// Workspace says that the memory files are in the main checkout, and Hosted that a host keeps its own there.
	Workspace, Hosted bool
	// Trusted says that the project's pinned rules and blocking settings count.
	Trusted bool
	// New says that nothing but the search index has been kept for it yet.
	New    bool
	Config *config.Config
	// ConfigErr names the settings that were skipped.
	ConfigErr error

	identity identity
	checkout checkout
	// spelled is the path by which it was reached, if notes may have been stored under that.
	spelled string
	// unsettled says that our record of it is out of date, and lost that only our record knows this checkout.
	unsettled, lost bool

	registry *Registry
	loaded   time.Time
	rules    sync.Map // a stamp of rules files to their []drift.Rule
}

// describe fills in what follows from the identity.
func describe(p *Project) {
	p.ID, p.Name = p.identity.ID, nameOf(p.identity.Main)
	p.New = p.identity.Unmarked
	p.Trusted = p.Hosted || p.identity.Trust == trustAll
	p.Workspace = p.Hosted || p.Trusted && hasSettings(p.Main())
	r := p.registry
	sources := config.Sources{Flags: r.Flags, User: r.SettingsPath(), Trusted: p.Trusted, Hosts: r.Hosts.Names()}
	for _, dir := range []string{p.Dir, p.Main()} {
		if sources.Project == "" && filepath.IsAbs(dir) && hasSettings(dir) {
			sources.Project = dir
		}
	}
	p.Config, p.ConfigErr = config.Load(sources)
}

func nameOf(main string) string {
	name := filepath.Base(main)
	if name == ".bare" {
		name = filepath.Base(filepath.Dir(main))
	}
	return cmp.Or(strings.TrimSuffix(strings.TrimSuffix(name, ".git"), "."), "project")
}

// Main is the top of the main checkout, which outlives any linked worktree. In a bare repository it is the git folder.
func (p *Project) Main() string {
	if p.checkout.worktree == "" {
		return p.Dir
	}
	return p.identity.Main
}

// Settle records the project, so that it is known again after a rename or when a worktree is gone, and takes in
// what was stored under its separate paths. Whatever writes for a project calls it; it mostly has nothing to do.
func (p *Project) Settle(ctx context.Context) error {
	if !p.unsettled && !p.identity.Unmarked {
		return nil
	}
	return p.amend(ctx, func(*identity) {})
}

// Note is [Project.Settle] for the search index. It writes nothing in the repository.
func (p *Project) Note(ctx context.Context) error {
	if !p.unsettled {
		return nil
	}
	return p.amend(ctx, nil)
}

func (p *Project) amend(ctx context.Context, edit func(*identity)) error {
	if p.lost || !filepath.IsAbs(p.Dir) {
		return nil
	}
	if err := p.registry.record(ctx, p, edit); err != nil {
		return fmt.Errorf("record the project %s: %w", p.Name, err)
	}
	return nil
}

// Choose is [Project.Settle] for a write that the user asked for, after which the folders below Dir belong to it.
func (p *Project) Choose(ctx context.Context) error {
	if p.identity.Chosen || p.checkout.git != "" {
		return p.Settle(ctx)
	}
	return p.amend(ctx, func(known *identity) { known.Chosen = true })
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

// AsHosted gives the project as its host sees it, if one keeps it as a workspace.
func (p *Project) AsHosted() *Project {
	if !p.identity.Hosted || p.checkout.worktree != "" {
		return p
	}
	return p.registry.Open(Key{Dir: p.Dir, Hosted: true})
}

// Key finds the project again.
func (p *Project) Key() Key { return Key{Dir: p.Dir, Hosted: p.Hosted} }

// Shown gives a path as it is best shown: relative to the project, if it is inside.
func (p *Project) Shown(path string) string {
	if relative, ok := disk.Below(p.Dir, path); ok {
		return relative
	}
	return path
}
