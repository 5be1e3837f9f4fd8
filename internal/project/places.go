package project

import (
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// Places is which memory files one session reads and writes.
type Places struct {
	// Notes takes its summaries and the facts drawn from them.
	Notes notes.Folder
	// State holds the state that is saved on purpose. Drafts holds guesses, handoffs and checkpoints.
	State, Drafts notes.Folder
	// Pins is where pinned rules are read from. New ones go to the first.
	Pins []notes.Folder
}

// Own gives the files of a session that is the owner's, and that no group can see into.
func (p *Project) Own() Places {
	shared := p.Folder()
	places := Places{Notes: shared, State: shared, Drafts: shared, Pins: []notes.Folder{p.ownFolder()}}
	if p.Trusted {
		places.Pins = []notes.Folder{shared, p.ownFolder()}
	}
	return places
}

// Places keeps a group's state and rules apart from everybody's, and a private
// session's words out of the memory that groups can search.
func (p *Project) Places(ref host.Ref, facts event.Facts) Places {
	places, private := p.Own(), p.PrivateFolder()
	switch {
	case facts.Group:
		own := p.folderAt(p.registry.Store.Path(storage.Groups, storage.Key(ref.Host, ref.Name(), p.Dir)))
		places.State, places.Drafts, places.Pins = own, own, []notes.Folder{own}
		if p.Config.Private(facts.Chat, ref.Key, facts.Channel) {
			places.Notes = private
		}
	case facts.SharedMemory:
		places.Notes, places.Drafts = private, private
		if p.Trusted {
			places.Pins = append([]notes.Folder{private}, places.Pins...)
		}
	}
	return places
}

// Pinned lists the rules that a person has pinned.
func (p Places) Pinned() []brief.Rule {
	var pins []brief.Rule
	for _, folder := range slices.Backward(p.Pins) {
		entries, _ := folder.Entries() // doctor reports a file that cannot be read
		for _, entry := range entries {
			pin := brief.Rule{Text: redact.Text(entry.Text), Origin: "pinned by " + entry.Author}
			if entry.Pinned && !entry.ByAgent && entry.Kind == notes.KindRule && !slices.Contains(pins, pin) {
				pins = append(pins, pin)
			}
		}
	}
	return pins
}

// UntrustedPins lists the pinned rules that came with the project, and would count if it were trusted.
func (p *Project) UntrustedPins() []brief.Rule {
	if !p.Workspace || p.Trusted {
		return nil
	}
	return Places{Pins: []notes.Folder{p.Folder()}}.Pinned()
}

// Keeper is the author of a retirement that follows from a session's own words. It ends a durable entry, and no more.
const Keeper = "ctxkeel"

// Forgotten lists what has been withdrawn on purpose.
func (p Places) Forgotten() (quotes []work.Quote) {
	for _, folder := range p.Pins {
		records, _ := folder.Withdrawn() // doctor reports a file that cannot be read
		for _, record := range records {
			if record.Author != Keeper {
				quotes = append(quotes, work.Quote{Text: redact.Text(record.Text), Origin: "withdrawn by " + record.Author, At: record.At})
			}
		}
	}
	return quotes
}
