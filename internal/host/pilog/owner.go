package pilog

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Transcript is what the start of a file says about it.
type Transcript struct {
	// ID is the session's id. It is empty if the file is in another format.
	ID string
	// OpenClaw says that OpenClaw wrote the file. Otherwise it is taken to be pi's.
	OpenClaw bool
}

// Identify reads the start of the file at path. The two hosts both go by it, so
// that exactly one of them claims a transcript.
func Identify(ctx context.Context, path string) (Transcript, error) {
	var found Transcript
	_, err := host.Sniff(ctx, path, func(entry *fastjson.Value) bool {
		if found.ID == "" {
			id, version, ok := Header(entry)
			if ok {
				found = Transcript{ID: id, OpenClaw: version >= 4 || inOpenClawFolder(path) || indexed(path, id)}
			}
			return !ok || found.OpenClaw
		}
		found.OpenClaw = entry.Exists("message", "__openclaw")
		return found.OpenClaw
	})
	return found, err
}

// inOpenClawFolder recognises .openclaw*/agents/NAME/sessions, under the host's earlier names too.
func inOpenClawFolder(path string) bool {
	parts := strings.Split(filepath.ToSlash(filepath.Dir(path)), "/")
	slices.Reverse(parts)
	return len(parts) >= 4 && parts[0] == "sessions" && parts[2] == "agents" && prose.HasAnyPrefix(parts[3], ".openclaw", ".clawdbot", ".moltbot")
}

func indexed(path, id string) bool {
	index, err := disk.ReadUpTo(filepath.Join(filepath.Dir(path), "sessions.json"), host.MaxRecord)
	return err == nil && (bytes.Contains(index, []byte(`"`+id+`"`)) || bytes.Contains(index, []byte(`"agent:`)))
}
