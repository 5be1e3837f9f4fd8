package engine

import (
	"context"
	"errors"
	"io/fs"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/session"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// snapshot is a session as far as it has been read. It is a cache, whose version
// in package storage rises with any change to what a fold or an adapter keeps.
type snapshot struct {
	Cursor host.Cursor `json:"cursor"`
	Stamp  string      `json:"stamp,omitzero"`
	// Format is that of the ledger.
	Format int `json:"format"`
	session.Fold
	// RulesStamp names the rules files and pins that Drift has adopted.
	RulesStamp string `json:"rules,omitzero"`
	// Ledgered says that the ledger is being kept. A listing does without.
	Ledgered bool           `json:"ledgered,omitzero"`
	Ledger   storage.Extent `json:"ledger,omitzero"`
	Seen     storage.Extent `json:"seen,omitzero"`

	Tally policy.Tally `json:"tally,omitzero"`
	// Unwritten is the prompt that a hook saw and the records do not show yet.
	Unwritten *unwritten `json:"unwritten,omitzero"`
}

type unwritten struct {
	Text   string       `json:"text"`
	Author event.Author `json:"author,omitzero"`
}

func (u *unwritten) event() *event.Event {
	return &event.Event{Kind: event.Prompt, Text: u.Text, Author: u.Author}
}

// reader follows a session's records, through its files in the cache.
type reader struct {
	snapshot
	ref    host.Ref
	source host.Source
	traits *event.Traits
	// writable says that the session is locked, and that the disk has taken all so far.
	writable bool
	// landmark hears of each compaction and each change of facts.
	landmark func(*event.Event)
	// folded, which may be nil, hears of every event.
	folded func(*event.Event)
	// heard corrects the records. It may be nil.
	heard *policy.Hearsay

	document     *storage.Document
	ledger, seen storage.Journal
}

// CacheName names a session's files among the snapshots.
func CacheName(ref host.Ref) string { return storage.Key(ref.Host, ref.ID, ref.Path) }

// loadReader gives what the cache holds of a session. It reads no further until it has a source.
func loadReader(store storage.Store, ref host.Ref, ledgered bool) *reader {
	name := CacheName(ref)
	r := &reader{ref: ref, document: store.Snapshot(name)}
	r.ledger = storage.Journal{Path: store.Path(storage.Snapshots, name+".ledger"), Extent: &r.Ledger}
	r.seen = storage.Journal{Path: store.Path(storage.Snapshots, name+".seen"), Extent: &r.Seen}
	if r.document.Load(&r.snapshot) != nil || r.Format != ledger.Format {
		r.snapshot = snapshot{Format: ledger.Format, Ledgered: ledgered}
	}
	if ledgered && !r.Ledgered {
		r.restart(true)
	}
	return r
}

// restart forgets what was read, but not what hooks have said.
func (r *reader) restart(ledgered bool) {
	r.snapshot = snapshot{Format: ledger.Format, Ledgered: ledgered, Tally: r.Tally, Unwritten: r.Unwritten}
	r.ledger.Unwritten, r.seen.Unwritten = nil, nil
}

// sync folds in what is new. When ctx ends it keeps what it has read.
func (r *reader) sync(ctx context.Context) error {
	if r.ref.Stamp != "" && r.ref.Stamp == r.Stamp {
		return nil
	}
	err := r.read(ctx)
	if errors.Is(err, host.ErrRewritten) {
		r.restart(r.Ledgered)
		err = r.read(ctx)
	}
	if r.Stamp = ""; err == nil {
		r.Stamp = r.ref.Stamp
	}
	return err
}

func (r *reader) read(ctx context.Context) error {
	var seenErr error
	cursor := &r.Cursor
	cursor.Seen = host.Seen{Load: func() []byte {
		var seen string
		seen, seenErr = r.seen.Read()
		return []byte(seen)
	}}
	err := r.source.Read(ctx, r.ref, cursor, r.fold)
	r.seen.Unwritten = append(r.seen.Unwritten, cursor.Seen.Added...)
	if cursor.Seen = (host.Seen{}); seenErr != nil {
		return host.ErrRewritten
	}
	return err
}

func (r *reader) save() error {
	if !r.writable {
		return nil
	}
	if err := errors.Join(r.ledger.Flush(), r.seen.Flush()); err != nil {
		return err
	}
	return r.document.Save(&r.snapshot)
}

func (r *reader) fold(ev *event.Event) {
	if r.heard != nil {
		if r.heard.Correct(ev); r.heard.Missed(ev, &r.State) {
			r.fold(&event.Event{Kind: event.Compaction, At: ev.At})
		}
	}
	load := r.Apply(ev, r.traits)
	switch ev.Kind {
	case event.Prompt, event.Reset:
		r.Unwritten = nil
	case event.Compaction, event.Described:
		r.landmark(ev)
	default:
	}
	r.Tally.Settle(ev)
	if r.folded != nil {
		r.folded(ev)
	}
	if !r.Ledgered {
		return
	}
	if entry, ok := ledger.NewEntry(&r.State, ev, load); ok {
		const flushAt = 1 << 20
		if r.ledger.Unwritten = entry.Append(r.ledger.Unwritten); len(r.ledger.Unwritten) > flushAt && r.writable {
			r.writable = r.ledger.Flush() == nil // with a full disk, carry on in memory
		}
	}
}

// history decodes the ledger, reading the session again if the cache is damaged. The prompt that is awaited comes last.
func (r *reader) history(ctx context.Context, decode func(string) (*ledger.Ledger, error)) (*ledger.Ledger, error) {
	load := func() (*ledger.Ledger, error) {
		stored, err := r.ledger.Read()
		if err != nil {
			return nil, err
		}
		return decode(stored)
	}
	history, err := load()
	if err != nil {
		// Folding would take old prompts and results for those that are awaited.
		tally, prompt := r.Tally, r.Unwritten
		r.restart(true)
		r.Tally = policy.Tally{}
		err = r.sync(ctx)
		if r.Tally, r.Unwritten = tally, prompt; err == nil || errors.Is(err, fs.ErrNotExist) {
			history, err = load()
		}
		if err != nil {
			return nil, err
		}
	}
	entries := ledger.Span(history.Entries)
	if last := entries.LastIndex(event.Prompt); last >= 0 && r.Unwritten != nil && entries[last].Text == r.Unwritten.Text {
		r.Unwritten = nil // the host had stored it before it called the hook
	}
	if prompt := r.Unwritten; prompt != nil {
		history.Entries = append(history.Entries, ledger.Entry{
			Kind: event.Prompt, Text: prompt.Text, Author: prompt.Author, Seq: history.Added + 1, Cycle: r.State.Cycle(),
		})
	}
	return history, nil
}
