package engine

import (
	"encoding/json"
	"errors"
	"io/fs"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// record is what a session's own records cannot tell: what its hooks said, and what was done for it.
type record struct {
	Ref  host.Ref    `json:"ref"`
	Memo policy.Memo `json:"memo,omitzero"`
	// Covered is the latest summary, which may still be waiting in the outbox.
	Covered notes.Summary `json:"covered,omitzero"`
	// Saved is the state that this session last wrote on purpose; Resumed is the one that it started from.
	Saved   *brief.State `json:"saved,omitzero"`
	Resumed *brief.State `json:"resumed,omitzero"`
	Known   heardOf      `json:"known,omitzero"`
	// Willow is the sentinel's word that was last passed on.
	Willow string `json:"willow,omitzero"`
	// Scheduled is when a scheduled watch last checked the session.
	Scheduled time.Time `json:"scheduled,omitzero"`

	Deeds []Deed `json:"deeds,omitzero"`
	// Guarded counts the spills and refusals.
	Guarded int `json:"guarded,omitzero"`
	// Erased says that the user has had the session forgotten.
	Erased bool `json:"erased,omitzero"`

	file    *storage.Document
	loadErr error
}

// loadRecord starts afresh from a damaged record. The daily files still keep a summary from being written twice.
func loadRecord(file *storage.Document) *record {
	r := &record{file: file}
	file.Upgrade = r.upgrade
	if err := file.Load(r); err != nil {
		*r = record{file: file, loadErr: err}
	}
	return r
}

// upgrade reads a record of version 1, which kept beside its memo what is now inside.
func (r *record) upgrade(_ int, value json.RawMessage) error {
	var old struct {
		policy.Hearsay
		policy.Mailbox
		Compacting int          `json:"compacting"`
		Ahead      policy.Ahead `json:"ahead"`
		Owed       bool         `json:"owed"`
		AuditDue   bool         `json:"audit_due"`
		Unsaved    string       `json:"unsaved"`
		Summarised int          `json:"summarised"`
		Memo       struct {
			AnchorDue bool `json:"anchor_due"`
		} `json:"memo"`
	}
	if err := errors.Join(json.Unmarshal(value, r), json.Unmarshal(value, &old)); err != nil {
		return err
	}
	r.Memo.Heard, r.Memo.Mail, r.Memo.Unsaved = old.Hearsay, old.Mailbox, old.Unsaved
	r.Covered.To = old.Summarised
	for _, deed := range r.Deeds {
		if deed.Verb == policy.Summarise {
			r.Covered.At = deed.At
		}
	}
	r.Memo.Restoration = policy.Restoration{Underway: old.Compacting, Ahead: old.Ahead}
	if old.Owed || old.Memo.AnchorDue {
		r.Memo.Restoration.Phase = policy.Owed
	} else if old.AuditDue {
		r.Memo.Restoration.Phase = policy.Given
	}
	return nil
}

// fault is why a record that exists could not be used.
func (r *record) fault() error {
	if errors.Is(r.loadErr, fs.ErrNotExist) {
		return nil
	}
	return r.loadErr
}

func (s *Session) saveRecord() error {
	switch r := s.record; {
	case errors.Is(r.loadErr, storage.ErrNewer):
		return r.loadErr
	case !s.reader.writable:
		return errors.New("the session could not be locked or saved")
	default:
		r.Ref = s.Ref
		return r.file.Save(r)
	}
}

// RecordFile is where hooks keep what they know of a session.
func RecordFile(store storage.Store, hostName, id string) *storage.Document {
	return store.Document(storage.Sessions, storage.Key(hostName, id))
}

// Recorded finds a session that hooks have reported, wherever its host keeps it.
func Recorded(store storage.Store, hostName, id string) (host.Ref, bool) {
	r := loadRecord(RecordFile(store, hostName, id))
	return r.Ref, r.loadErr == nil
}

// AllRecorded lists the sessions that hooks have reported, and that still exist.
func AllRecorded(store storage.Store) (refs []host.Ref) {
	for _, file := range store.Documents(storage.Sessions) {
		if r := loadRecord(file); r.loadErr == nil && !storage.Touched(r.Ref.Path).IsZero() {
			r.Ref.Updated = storage.Touched(file.Path)
			refs = append(refs, r.Ref)
		}
	}
	return refs
}
