package notes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The kinds of [Entry].
const (
	KindRule     = "rule"
	KindDecision = "decision"
	KindTask     = "task"
	KindConfig   = "config"
)

// Entry is one item of the durable state.
type Entry struct {
	// ID is derived from Text, whatever its letter case and spacing.
	ID string `json:"id,omitzero"`
	// Kind is [KindRule] unless given.
	Kind    string    `json:"kind"`
	Text    string    `json:"text,omitzero"`
	Author  string    `json:"author,omitzero"`
	Origin  string    `json:"origin,omitzero"`
	Session string    `json:"session,omitzero"`
	At      time.Time `json:"at,omitzero"`
	Pinned  bool      `json:"pinned,omitzero"`
	ByAgent bool      `json:"by_agent,omitzero"`
	// Retires is the ID of the entry that this one replaces. Its own ID there makes
	// it the record of a retirement and nothing more.
	Retires string `json:"retires,omitzero"`
}

// Entries gives the entries in force, oldest first. List items that others wrote with a label,
// or under a heading about rules, are among them; they are pinned only if that says so.
func (f Folder) Entries() ([]Entry, error) {
	text, err := f.readText(durableFile, MaxFile)
	return replay(text).inForce(), unlessMissing(err)
}

// InForce gives the entries of several folders as if they were in one file: each once, and
// none that another folder has retired since. It reads all that it can.
func InForce(folders ...Folder) ([]Entry, error) {
	var (
		all     []Entry
		retired = map[string]time.Time{}
		errs    []error
	)
	for _, folder := range folders {
		text, err := folder.readText(durableFile, MaxFile)
		known := replay(text)
		all, errs = append(all, known.inForce()...), append(errs, unlessMissing(err))
		for id, at := range known.retired {
			if at.After(retired[id]) {
				retired[id] = at
			}
		}
	}
	merged := newRegister()
	for _, e := range all {
		if e.Retires = ""; !retired[e.ID].After(e.At) && merged.lacks(e) {
			merged.apply(e)
		}
	}
	return merged.inForce(), errors.Join(errs...)
}

// Remember appends the entries that say something new, and returns those. A known
// text is new only if it is now pinned, or is now a person's and was the agent's.
// A retired one comes back only by a pin that is no older than its retirement.
// If any entry is invalid, none is added.
func (f Folder) Remember(ctx context.Context, entries ...Entry) (added []Entry, err error) {
	if len(entries) == 0 {
		return nil, nil
	}
	entries = slices.Clone(entries)
	for i := range entries {
		if err := entries[i].prepare(); err != nil {
			return nil, err
		}
	}
	return record(ctx, f, func(known *register) ([]Entry, error) {
		var fresh []Entry
		for _, e := range entries {
			if known.lacks(e) {
				known.apply(e)
				fresh = append(fresh, e)
			}
		}
		return fresh, nil
	})
}

// record appends what choose returns, given the file as it is under the lock.
func record(ctx context.Context, f Folder, choose func(*register) ([]Entry, error)) (added []Entry, err error) {
	err = f.change(ctx, func(t tree) error {
		return t.extend(durableFile, func(text string) (string, error) {
			if added, err = choose(replay(text)); err != nil || len(added) == 0 {
				return "", err
			}
			return renderEntries(added, text == "")
		})
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

func (e *Entry) prepare() error {
	if len(e.Text)+len(e.Author)+len(e.Origin) > maxEntry {
		return fmt.Errorf("entry: %w (the limit is %d kB)", errTooLarge, maxEntry>>10)
	}
	e.Kind = cmp.Or(strings.ToLower(e.Kind), KindRule)
	if !slices.Contains([]string{KindRule, KindDecision, KindTask, KindConfig}, e.Kind) {
		return fmt.Errorf("kind %q is not rule, decision, task or config", e.Kind)
	}
	if e.Text = clean(e.Text); e.Text == "" {
		return errors.New("the entry has no text")
	}
	e.ID, e.Author, e.Origin = entryID(e.Text), oneLine(clean(e.Author)), oneLine(clean(e.Origin))
	return nil
}

func entryID(text string) string { return digest(plainForm(text)) }

func plainForm(text string) string { return strings.TrimSuffix(strings.ToLower(oneLine(text)), ".") }

// register is the outcome of a file's entries, taken in order.
type register struct {
	order   []string
	latest  map[string]Entry
	retired map[string]time.Time
}

func newRegister() *register {
	return &register{latest: map[string]Entry{}, retired: map[string]time.Time{}}
}

func replay(text string) *register {
	r := newRegister()
	tagged, freeForm := parseEntries(text)
	// Wherever it stands, a free-form item undoes no pin or retirement. It may pin what is only noted.
	for _, e := range append(freeForm, tagged...) {
		r.apply(e)
	}
	for _, e := range freeForm {
		if _, retired := r.retired[e.ID]; e.Pinned && !retired && !r.latest[e.ID].Pinned {
			r.apply(e)
		}
	}
	return r
}

func (r *register) apply(e Entry) {
	if _, known := r.latest[e.ID]; !known {
		r.order = append(r.order, e.ID)
	}
	r.latest[e.ID] = e
	delete(r.retired, e.ID)
	if e.Retires != "" {
		r.retired[e.Retires] = e.At
	}
}

func (r *register) lacks(e Entry) bool {
	if at, retired := r.retired[e.ID]; retired {
		return e.Pinned && (e.At.IsZero() || !e.At.Before(at))
	}
	_, replaced := r.retired[e.Retires]
	old, known := r.latest[e.ID]
	switch {
	case !known, e.Retires != "" && !replaced:
		return true
	case e.Pinned != old.Pinned:
		return e.Pinned
	}
	return old.ByAgent && !e.ByAgent
}

func (r *register) inForce() []Entry {
	var entries []Entry
	for _, id := range r.order {
		if _, retired := r.retired[id]; !retired {
			entries = append(entries, r.latest[id])
		}
	}
	return entries
}
