package opencode

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// exportedSession lists the session in a file that starts as an export does.
func exportedSession(path string) ([]host.Ref, error) {
	file, _, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const opening = 64
	head, err := io.ReadAll(io.LimitReader(file, opening))
	if err != nil || !bytes.HasPrefix(bytes.Join(bytes.Fields(prose.WithoutBOM(head)), nil), []byte(`{"info":{`)) {
		return nil, err
	}
	export, _, err := loadExport(path)
	if err != nil || !export.Exists("messages") || !export.Exists("info", "id") {
		return nil, err
	}
	ref, err := host.FileRef(Name, host.Text(export, "info", "id"), path)
	if err != nil {
		return nil, err
	}
	return []host.Ref{ref}, nil
}

func loadExport(path string) (export *fastjson.Value, mark uint64, err error) {
	content, err := disk.ReadUpTo(path, 2*host.MaxRecord)
	if err != nil {
		return nil, 0, err
	}
	if export, err = host.Parse(nil, prose.WithoutBOM(content)); err != nil {
		err = errors.New("it is neither a database nor whole JSON")
	}
	return export, host.Hash(content), wrapRead(path, err)
}

// readExport counts in cur.Offset the messages read.
func (r *reader) readExport(ctx context.Context, path string, cur *host.Cursor) error {
	export, mark, err := loadExport(path)
	if err != nil {
		return err
	}
	if cur.Offset > 0 && cur.Mark != mark {
		return host.ErrRewritten
	}
	cur.Mark = mark
	r.V2 = export.Exists("info", "location")
	r.describeSession(host.Text(export, "info", "directory")+host.Text(export, "info", "location", "directory"), host.Text(export, "info", "parentID"))
	for entries := export.GetArray("messages"); cur.Offset < int64(len(entries)) && ctx.Err() == nil; cur.Offset++ {
		if entry := entries[cur.Offset]; r.V2 {
			r.position = position{}
			r.record(&record{id: host.Text(entry, "id"), kind: host.Text(entry, "type"), data: entry, final: true})
			continue
		}
		info := entries[cur.Offset].Get("info")
		m := message{id: host.Text(info, "id"), at: time.UnixMilli(info.GetInt64("time", "created")).UTC(), info: info, final: true}
		for _, part := range entries[cur.Offset].GetArray("parts") {
			r.part(&m, part)
		}
		r.finish(&m)
	}
	return ctx.Err()
}
