package storage

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// ErrNewer reports a file that a later version of ctxkeel wrote. It is left as it is.
var ErrNewer = errors.New("written by a newer ctxkeel")

// Document is a file with a format version. It is JSON, unless it is a [Store.Snapshot].
type Document struct {
	Path    string
	Version int
	// Cache says that the document can be made again, so a power cut may lose it.
	Cache bool
	// Upgrade reads the value of a document of an earlier version. Without it, such a document does not load.
	Upgrade func(version int, value json.RawMessage) error
	packed  bool
	// loaded is the file's content, so that saving what has not changed costs nothing.
	loaded string
}

type envelope struct {
	Version int `json:"version"`
	Value   any `json:"value"`
}

// Load reads the document into value. After an error, value must not be used.
func (d *Document) Load(value any) error {
	content, err := disk.Read(d.Path)
	if err != nil {
		return err
	}
	if d.packed {
		d.loaded = string(content)
		return unpack(content, d.Version, value)
	}
	stored := envelope{Value: value}
	switch err := json.Unmarshal(content, &stored); {
	case stored.Version > d.Version:
		return fmt.Errorf("%s was %w", d.Path, ErrNewer)
	case stored.Version < d.Version && stored.Version > 0 && d.Upgrade != nil:
		var raw json.RawMessage
		if err := json.Unmarshal(content, &envelope{Value: &raw}); err != nil {
			return fmt.Errorf("%s is damaged: %w", d.Path, err)
		}
		return d.Upgrade(stored.Version, raw)
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", d.Path, err)
	case stored.Version != d.Version:
		return fmt.Errorf("%s has the format %d, not %d", d.Path, stored.Version, d.Version)
	}
	d.loaded = string(content)
	return nil
}

// Save replaces the document, whole or not at all. It does not wait for the disk.
func (d *Document) Save(value any) error {
	content, err := d.encode(value)
	if err != nil || string(content) == d.loaded {
		return err
	}
	if err := (disk.Writer{Cache: d.Cache}).Write(d.Path, content); err != nil {
		return err
	}
	d.loaded = string(content)
	return nil
}

func (d *Document) encode(value any) ([]byte, error) {
	if d.packed {
		return pack(d.Version, value), nil
	}
	return json.Marshal(envelope{Version: d.Version, Value: value})
}
