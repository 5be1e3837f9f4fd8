package codex

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

const (
	liveFolder     = "sessions"
	archivedFolder = "archived_sessions"
	nameTime       = "2006-01-02T15-04-05"
	idLength       = 36
)

// Roots implements [host.Source].
func (a *Adapter) Roots() []string { return []string{a.path(liveFolder), a.path(archivedFolder)} }

// Sessions implements [host.Source]. Of a thread's files, only the one made by its latest revert is listed.
func (*Adapter) Sessions(ctx context.Context, path string) ([]host.Ref, error) {
	refs, err := host.Transcripts(ctx, name, path, func(file string) (string, error) {
		// Trusting Codex's own names spares opening years of files.
		if thread, _ := parseName(file); thread != "" && file != path {
			return thread, nil
		}
		head, err := readHeader(ctx, file)
		return head.id, err
	})
	// File ids are in order of time, which the local times in the names may not be.
	newest := map[string]string{}
	for _, ref := range refs {
		_, file := parseName(ref.Path)
		newest[ref.ID] = max(newest[ref.ID], file)
	}
	return slices.DeleteFunc(refs, func(ref host.Ref) bool {
		_, file := parseName(ref.Path)
		return file != "" && file != newest[ref.ID]
	}), err
}

// parseName reads rollout-<time>-<thread>[_<file>].jsonl[.zst]. A thread's first file has the thread's id.
func parseName(path string) (thread, file string) {
	rest, ok := strings.CutPrefix(filepath.Base(path), "rollout-")
	if !ok || len(rest) <= len(nameTime) {
		return "", ""
	}
	ids, _, _ := strings.Cut(rest[len(nameTime)+1:], ".jsonl")
	thread, file, reverted := strings.Cut(ids, "_")
	if !reverted {
		file = thread
	}
	if len(thread) != idLength || len(file) != idLength {
		return "", ""
	}
	return thread, file
}

// header is what a file's first record says of its identity and origin.
type header struct {
	id string
	// base is the file whose records before the ordinal baseEnd come first.
	base    string
	baseEnd int
	// start is the first ordinal that is a sub-agent's own.
	start int
}

func readHeader(ctx context.Context, path string) (header, error) {
	var head header
	_, err := host.Sniff(ctx, path, func(record *fastjson.Value) bool {
		if string(record.GetStringBytes("type")) == "session_meta" {
			meta := record.Get("payload")
			head = header{
				id: host.Text(meta, "id"), start: meta.GetInt("subagent_history_start_ordinal"),
				base: host.Text(meta, "history_base", "thread_id"), baseEnd: meta.GetInt("history_base", "end_ordinal_exclusive"),
			}
		}
		return true
	})
	return head, err
}

// link is an earlier file, of which the records before the ordinal end are inherited.
type link struct {
	path string
	end  int
}

// ancestry lists the files that a fork or revert builds on, oldest first, and says whether all were found.
func (a *Adapter) ancestry(ctx context.Context, path string) (links []link, whole bool, err error) {
	head, err := readHeader(ctx, path)
	if err != nil || head.base == "" {
		return nil, true, err
	}
	files := rollouts(append(foldersAround(path), a.Roots()...))
	for head.base != "" {
		earlier := link{path: files[head.base], end: head.baseEnd}
		delete(files, head.base) // ends a cycle
		if earlier.path == "" || earlier.path == path {
			return links, false, nil
		}
		if head, err = readHeader(ctx, earlier.path); err != nil {
			return links, false, ctx.Err()
		}
		links = slices.Insert(links, 0, earlier)
	}
	return links, true, nil
}

// foldersAround gives the session folders of the home that path lies in, which may not be this user's.
func foldersAround(path string) []string {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if base := filepath.Base(dir); base == liveFolder || base == archivedFolder {
			return []string{filepath.Join(filepath.Dir(dir), liveFolder), filepath.Join(filepath.Dir(dir), archivedFolder)}
		}
	}
	return nil
}

// rollouts maps file ids to paths. The earlier folder wins.
func rollouts(folders []string) map[string]string {
	files := map[string]string{}
	for i, folder := range folders {
		if slices.Index(folders, folder) < i {
			continue
		}
		_ = filepath.WalkDir(folder+string(filepath.Separator), func(path string, _ fs.DirEntry, _ error) error {
			if _, id := parseName(path); id != "" && files[id] == "" {
				files[id] = path
			}
			return nil
		})
	}
	return files
}
