package project

import (
	"cmp"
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
	// earlier is where its handoffs were saved before they went to Drafts.
	earlier []notes.Folder
}

// LatestHandoff gives the newest handoff that was saved on purpose since the state was last cleared, and its path.
func (p Places) LatestHandoff() (notes.Handoff, string, error) {
	latest, path, err := p.Drafts.LatestHandoff("")
	for _, folder := range p.earlier {
		if h, file, oldErr := folder.LatestHandoff(""); oldErr == nil && h.At.After(latest.At) && h.At.After(notes.ClearedAt(p.Drafts)) {
			latest, path, err = h, file, nil
		}
	}
	return latest, path, err
}

// Own gives the files of a session that is the owner's, and that no group can see into.
func (p *Project) Own() Places {
	places := Places{Notes: p.Folder(), State: stateFolder(p), Drafts: taskFolder(p), Pins: pinFolders(p)}
	// What a hook writes would keep git from removing a linked worktree.
	if p.Workspace && p.checkout.worktree == "" {
		places.Drafts, places.earlier = places.Notes, []notes.Folder{places.Drafts}
	} else if p.identity.Trust != "" && p.checkout.worktree == "" {
		places.earlier = []notes.Folder{p.Tree()}
	}
	for _, old := range p.identity.Earlier {
		if !old.Untrusted && (old.Path == p.checkout.dir || old.Path == p.spelled) {
			places.earlier = append(places.earlier, earlierFolder(p, old))
		}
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
		if !exists(own.Root) {
			own.Root = p.registry.Store.Path(storage.Groups, storage.Key(ref.Host, ref.Name(), p.ID))
		}
		places.State, places.Drafts, places.Pins, places.earlier = own, own, []notes.Folder{own}, nil
		if p.Config.Private(facts.Chat, ref.Key, facts.Channel) || p.onboarding() {
			places.Notes = private
		}
	case facts.SharedMemory, p.onboarding(), p.Workspace && p.identity.Hosted && !p.Hosted: // another host cannot tell who reads there
		places.Notes, places.Drafts, places.earlier = private, private, nil
		if p.Trusted {
			places.Pins = distinct(append([]notes.Folder{private}, places.Pins...))
		}
	}
	return places
}

// Pinned lists the rules that a person has pinned.
func (p Places) Pinned() []brief.Rule {
	var pins []brief.Rule
	oldestFirst := slices.Clone(p.Pins)
	slices.Reverse(oldestFirst)
	entries, _ := notes.InForce(oldestFirst...) // doctor reports a file that cannot be read
	for _, entry := range entries {
		if entry.Pinned && !entry.ByAgent && entry.Kind == notes.KindRule {
			pins = append(pins, brief.Rule{Text: redact.Text(entry.Text), Origin: "pinned by " + cmp.Or(entry.Author, "user")})
		}
	}
	return pins
}

// UntrustedPins lists the pinned rules that came with the project, and would count if it were trusted.
func (p *Project) UntrustedPins() []brief.Rule {
	if p.Trusted || p.identity.Trust != "" || p.Dir == "" {
		return nil
	}
	return Places{Pins: []notes.Folder{p.folderAt(p.Main())}}.Pinned()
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
