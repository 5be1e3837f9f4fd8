package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// worktreesDir, in a project's own folder, has a folder for each linked worktree's state and handoffs.
const worktreesDir = "worktrees"

const privateDir = "private"

// Folder is where the project's summaries and durable state go.
func (p *Project) Folder() notes.Folder {
	if p.Workspace {
		return p.folderAt(p.Main())
	}
	return ownFolder(p)
}

// PrivateFolder is outside what a host's memory search shows to every channel.
func (p *Project) PrivateFolder() notes.Folder {
	folder := p.Folder()
	folder.Sub = privateDir
	return folder
}

// TerminalFolder is where the durable entries that the user types at a terminal go.
func (p *Project) TerminalFolder() notes.Folder {
	shares := func(adapter host.Adapter) bool {
		sharer, ok := adapter.(host.Sharer)
		return ok && sharer.SharesMemory()
	}
	if p.onboarding() || p.Hosted && slices.ContainsFunc(p.registry.Hosts, shares) {
		return p.PrivateFolder()
	}
	return p.Folder()
}

func (p *Project) onboarding() bool { return p.Hosted && notes.Onboarding(p.Main()) }

// Tree is the memory files in this checkout, whoever put them there.
func (p *Project) Tree() notes.Folder { return p.folderAt(p.Dir) }

// Folders lists every folder that may hold memory files of the project's owner, starting with [Project.Folder].
// It is the same from every worktree.
func (p *Project) Folders() []notes.Folder {
	folders := []notes.Folder{p.Folder()}
	if p.Hosted || filepath.IsAbs(p.Main()) && notes.KeptIn(p.Main()) {
		folders = append(folders, inMain(p)...)
	}
	folders = append(folders, ownFolder(p))
	for _, old := range p.identity.Earlier {
		folders = append(folders, earlierFolder(p, old))
	}
	return distinct(append(folders, foldersIn(p, filepath.Join(ownFolder(p).Root, worktreesDir))...))
}

// Written lists every folder that ctxkeel may ever have written for the project.
func (p *Project) Written() []notes.Folder {
	folders := append(p.Folders(), inMain(p)...)
	for _, old := range p.identity.Earlier {
		if old.Tree {
			folders = append(folders, p.folderAt(old.Path))
		}
	}
	return distinct(folders)
}

func inMain(p *Project) []notes.Folder {
	shared, private := p.folderAt(p.Main()), p.folderAt(p.Main())
	private.Sub = privateDir
	return []notes.Folder{shared, private}
}

func foldersIn(p *Project, dir string) (folders []notes.Folder) {
	entries, _ := os.ReadDir(dir) // most have none
	for _, entry := range entries {
		folders = append(folders, p.folderAt(filepath.Join(dir, entry.Name())))
	}
	return folders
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

// pinFolders lists the folders whose pinned rules count, starting with the one that takes new ones.
func pinFolders(p *Project) []notes.Folder {
	folders := []notes.Folder{p.Folder(), ownFolder(p)}
	if p.Hosted { // pins stay in force when the workspace stops serving groups
		folders = append(folders, p.PrivateFolder())
	}
	if p.identity.Trust != "" {
		folders = append(folders, p.folderAt(p.Main()))
	}
	for _, old := range p.identity.Earlier {
		if !old.Untrusted {
			folders = append(folders, earlierFolder(p, old))
		}
	}
	return distinct(folders)
}

// ownFolder is the project's place in our data, which no clone can write.
func ownFolder(p *Project) notes.Folder {
	return p.folderAt(p.registry.Store.Path(storage.Projects, folderName(p.ID)))
}

func folderName(id string) string {
	if id == "" {
		return storage.Key("project", id)
	}
	return storage.Key(filepath.Base(id), id)
}

// taskFolder is this checkout's place in our data, since the state of a task is not the whole repository's.
func taskFolder(p *Project) notes.Folder {
	for _, old := range p.identity.Earlier {
		if !old.Tree && old.Path == cmp.Or(p.spelled, p.Dir) && p.checkout.worktree != "" {
			return earlierFolder(p, old)
		}
	}
	folder := ownFolder(p)
	if name := p.checkout.worktree; name != "" {
		folder.Root = filepath.Join(folder.Root, worktreesDir, storage.Key(name))
	}
	return folder
}

// stateFolder holds the state that is saved on purpose: the checkout, if it has the file.
func stateFolder(p *Project) notes.Folder {
	tree, own := p.Tree(), taskFolder(p)
	if p.Hosted || filepath.IsAbs(p.Dir) && exists(tree.StatePath()) {
		return tree
	}
	if p.Workspace && exists(p.Dir) {
		if state, err := own.ReadState(); err != nil || state.Guessed || state.Empty() {
			return tree
		}
	}
	return own
}

func (p *Project) folderAt(root string) notes.Folder {
	return notes.Folder{Root: root, Locks: p.registry.Store.Path(storage.NoteLocks), Project: p.Name}
}

func distinct(folders []notes.Folder) (kept []notes.Folder) {
	for _, folder := range folders {
		if !slices.Contains(kept, folder) {
			kept = append(kept, folder)
		}
	}
	return kept
}
