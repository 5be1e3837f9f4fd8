package engine

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/session"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/project/rulebook"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// Skim is enough of a session to report on it and name it, until it changes. It is not enough to read on from.
type Skim struct {
	Stamp string `json:"stamp"`
	session.Fold
	Damaged int    `json:"damaged,omitzero"`
	Title   string `json:"title,omitzero"`
	// Withdrawn counts the lines that the user had taken back.
	Withdrawn int `json:"withdrawn,omitzero"`
}

// Skimmer reads many sessions for one list. It takes no locks and writes nothing, since a lock and a
// snapshot cost more than reading a small session does. It is safe for concurrent use.
type Skimmer struct {
	Engine *Engine
	// houses gives a func() *house for each houseKey.
	houses sync.Map
}

// house is what the sessions in one folder share.
type house struct {
	rules     func() []drift.Rule
	forgotten []work.Quote
	hasState  bool
}

type houseKey struct {
	project          *project.Project
	host, dir, group string
	sharedMemory     bool
}

func (k *Skimmer) houseOf(s *Session) *house {
	key := houseKey{project: s.Project, host: s.Ref.Host, dir: s.dir(), sharedMemory: s.State.Facts.SharedMemory}
	if s.State.Facts.Group {
		key.group = s.Ref.Name()
	}
	load, _ := k.houses.LoadOrStore(key, sync.OnceValue(func() *house {
		places, query := s.Places(), s.Project.RulesQuery(s.Adapter, key.dir, nil)
		return &house{
			rules:     sync.OnceValue(func() []drift.Rule { return checkable(key.project, places, query, rulebook.Stamp(query)) }),
			forgotten: places.Forgotten(), hasState: !storage.Touched(places.State.StatePath()).IsZero(),
		}
	}))
	return load.(func() *house)()
}

// Report gives a session's health and its skim, which is earlier if that still holds. Unless it is watched, a session gets no
// signals, and of its figures only the measured size and the window, or the estimate if nothing has been measured since a compaction.
//
// It gives nil for a session that is for [Engine.View]: one that has a snapshot, has
// grown since the earlier skim, was refused, has been erased, or cannot be read.
func (k *Skimmer) Report(ctx context.Context, ref host.Ref, earlier *Skim, watched bool) (*Report, *Skim) {
	e := k.Engine
	adapter, err := e.Hosts.Named(ref.Host)
	if err != nil || ref.Stamp == "" || earlier != nil && earlier.Stamp != ref.Stamp ||
		!storage.Touched(e.Store.Snapshot(CacheName(ref)).Path).IsZero() {
		return nil, nil
	}
	s := &Session{Ref: ref, Adapter: adapter, Info: adapter.Info(), engine: e, record: loadRecord(RecordFile(e.Store, ref.Host, ref.ID))}
	if s.record.Erased {
		return nil, nil
	}
	if earlier != nil && (!watched || !earlier.Unwatched) {
		s.reader = &reader{snapshot: snapshot{Fold: earlier.Fold, Cursor: host.Cursor{Damaged: earlier.Damaged}}}
		if s.settle(); earlier.Withdrawn == len(k.houseOf(s).forgotten) {
			return s.Report(), earlier
		}
	}
	skim, err := k.read(ctx, s, watched, !watched)
	// A sparse read gives no estimate.
	if err == nil && !watched && (s.State.Measured() == 0 || s.State.Live.Stale || s.reader.Cursor.Doubtful) {
		skim, err = k.read(ctx, s, watched, false)
	}
	if err != nil || s.State.Refusal != nil {
		return nil, nil
	}
	return s.Report(), skim
}

func (k *Skimmer) read(ctx context.Context, s *Session, watched, sparse bool) (*Skim, error) {
	var (
		adopted *house
		talk    ledger.Talk
		errand  string
	)
	r := &reader{ref: s.Ref, source: s.Adapter, traits: &s.Info.Traits, heard: &s.record.Memo.Heard}
	s.reader, r.Unwatched, r.Cursor.Sparse, r.seen.Extent = r, !watched, sparse, &r.Seen
	r.landmark = func(ev *event.Event) {
		if watched && moves(ev) {
			if s.settle(); k.houseOf(s) != adopted {
				adopted = k.houseOf(s)
				r.Drift.Adopt(adopted.rules(), adopted.forgotten...)
			}
		}
	}
	r.folded = func(ev *event.Event) {
		if talk.Add(ev); errand == "" && r.State.Requests == 0 {
			errand = Errand(ev, r.State.Facts.Role)
		}
	}
	if err := r.read(ctx); err != nil {
		return nil, err
	}
	s.settle()
	h := k.houseOf(s)
	r.State.Marks = nil // they serve only to read on
	return &Skim{
		Stamp: s.Ref.Stamp, Damaged: r.Cursor.Damaged, Title: cmp.Or(h.title(s, &talk), errand), Withdrawn: len(h.forgotten),
		Fold: session.Fold{State: r.State, Recent: r.Recent, Drift: drift.Tracker{Held: r.Drift.Held}, Unwatched: r.Unwatched},
	}, nil
}

func (h *house) title(s *Session, talk *ledger.Talk) (title string) {
	const near, far = 8, 200 // prompts
	settled := false
	facts := s.State.Facts
	given := work.Given{Chat: facts.Group || facts.Workspace != "", Forgotten: h.forgotten}
	saved := cmp.Or(s.record.Saved, s.record.Resumed)
	if h.hasState {
		saved, _ = savedFor(s)
	}
	if saved != nil && !saved.At.After(s.State.Updated) {
		given.Saved = &work.Saved{Task: saved.Task, Done: saved.Done(), At: saved.At}
	}
	for _, prompts := range []int{2, near, far} {
		title, settled = work.Title(talk.Last(prompts, facts.Workspace != "", &s.reader.Secrets), given)
		if settled || prompts >= s.State.Total.Prompts || prompts == near && title != "" {
			break
		}
	}
	return title
}

// Errand gives what a sub-agent was sent to do, if ev could say that. No person typed it, so no ledger holds it.
func Errand(ev *event.Event, role event.Role) string {
	const longest = 200
	if text := strings.TrimSpace(ev.Text); ev.Kind == event.Injected && role == event.RoleSubagent && !strings.HasPrefix(text, "<") {
		return prose.Line(redact.Excerpt(text, 4*longest), longest)
	}
	return ""
}
