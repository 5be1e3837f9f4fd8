package openclaw

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// index is sessions.json by session id. It holds each key's current session only.
type index map[string]indexed

type indexed struct {
	key   string
	facts event.Facts
}

// readIndex gives nothing for a missing or damaged index, since the transcripts can be read without it.
func readIndex(dir string) index {
	doc, _ := disk.ReadUpTo(filepath.Join(dir, indexName), host.MaxRecord)
	root, err := fastjson.Parse(string(prose.WithoutBOM(doc)))
	if err != nil {
		return nil
	}
	all := index{}
	root.GetObject().Visit(func(key []byte, entry *fastjson.Value) {
		// A cron job's latest session is listed under the job and under the run.
		if id := host.Text(entry, "sessionId"); all[id].key == "" || len(key) < len(all[id].key) {
			all[id] = indexed{key: string(key), facts: entryFacts(string(key), entry)}
		}
	})
	return all
}

func (x index) hasGroups() bool {
	for _, entry := range x {
		if entry.facts.Group {
			return true
		}
	}
	return false
}

func folderSessions(ctx context.Context, dir string) ([]host.Ref, error) {
	files, err := os.ReadDir(dir)
	var paths []string
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".jsonl") {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	refs, listErr := fileSessions(ctx, paths, readIndex(dir))
	return refs, errors.Join(err, listErr)
}

func fileSessions(ctx context.Context, paths []string, known index) ([]host.Ref, error) {
	var refs []host.Ref
	var problems []error
	for _, path := range paths {
		transcript, err := pilog.Identify(ctx, path)
		if err == nil && transcript.OpenClaw {
			var ref host.Ref
			if ref, err = host.FileRef(name, transcript.ID, path); err == nil {
				ref.Key = known[ref.ID].key
				refs = append(refs, ref)
			}
		}
		if ctx.Err() != nil {
			return refs, ctx.Err()
		}
		problems = append(problems, err)
	}
	return refs, errors.Join(problems...)
}

func (r *reader) readFile(ctx context.Context, cur *host.Cursor) error {
	described := false
	return host.ReadJSONL(ctx, r.ref.Path, cur, func(entry *fastjson.Value) {
		if !described {
			described = true
			known := readIndex(filepath.Dir(r.ref.Path))
			r.describe(known[r.ref.ID].facts.With(r.adapter.settingsFacts(r.ref.Path, known.hasGroups)))
		}
		r.entry(entry)
	})
}
