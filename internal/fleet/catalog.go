package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// Catalog holds a synopsis of each session. All are in one file of the cache,
// so that a list of a thousand opens none that has not changed. It is safe for concurrent use.
type Catalog struct {
	engine *engine.Engine

	mu       sync.Mutex
	document *storage.Document
	// cards is nil until the document has been loaded. A card is never changed, only replaced.
	cards map[string]*card
}

// card is what the catalog holds of one session.
type card struct {
	Head head `json:"head"`
	// Stamp is that of the records that the rest shows. It is empty if only the head has been read.
	Stamp string `json:"stamp,omitzero"`
	// Withdrawn counts the lines that the user had taken back in its project.
	Withdrawn int       `json:"withdrawn,omitzero"`
	Model     string    `json:"model,omitzero"`
	Updated   time.Time `json:"updated,omitzero"`
	Prompts   int       `json:"prompts,omitzero"`
	Stuck     bool      `json:"stuck,omitzero"`
	Synopsis  Synopsis  `json:"synopsis,omitzero"`
}

func (c *card) shows(ref host.Ref) bool { return c.Stamp != "" && c.Stamp == ref.Stamp }

// NewCatalog does no work.
func NewCatalog(e *engine.Engine) *Catalog {
	return &Catalog{engine: e, document: catalogFile(e, "sessions")}
}

func catalogFile(e *engine.Engine, name string) *storage.Document {
	document := e.Store.Document(storage.Catalog, name)
	document.Version = e.Store.Snapshot("").Version // what changes a snapshot may change a card
	return document
}

func cardName(ref host.Ref) string { return ref.Host + " " + ref.ID + " " + ref.Path }

func (c *Catalog) with(use func(cards map[string]*card)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cards == nil && (c.document.Load(&c.cards) != nil || c.cards == nil) {
		c.cards = map[string]*card{}
	}
	use(c.cards)
}

func (c *Catalog) card(ref host.Ref) (found card, ok bool) {
	c.with(func(cards map[string]*card) {
		if known := cards[cardName(ref)]; known != nil {
			found, ok = *known, true
		}
	})
	return found, ok
}

func (c *Catalog) save() {
	c.with(func(cards map[string]*card) { _ = c.document.Save(cards) }) // without a cache the next list is slower, no more
}

// List is [List], and drops the words of sessions that their hosts have deleted.
func (c *Catalog) List(ctx context.Context) ([]host.Ref, []Problem) {
	refs, problems := List(ctx, c.engine)
	listed, dropped := make(map[string]bool, len(refs)), false
	for _, ref := range refs {
		listed[cardName(ref)] = true
	}
	c.with(func(cards map[string]*card) {
		before := len(cards)
		maps.DeleteFunc(cards, func(name string, _ *card) bool { return !listed[name] && len(problems) == 0 })
		dropped = len(cards) < before
	})
	if dropped {
		c.save()
	}
	return refs, problems
}

// Of gives a session as it was last read, and whether it has been.
func (c *Catalog) Of(ref host.Ref) (*Listed, bool) {
	card, _ := c.card(ref)
	l := &Listed{
		Ref: ref, Host: ref.Host, ID: ref.ID, Key: ref.Key, Path: ref.Path, Dir: card.Head.dir(),
		Model: card.Model, Updated: card.Updated, Prompts: card.Prompts, Stuck: card.Stuck, Synopsis: card.Synopsis,
	}
	if l.Dir != "" {
		l.Project = c.engine.Projects.Of(card.Head.Facts).Name
	}
	return l, card.Stamp != ""
}

// Update reads those of the sessions that have changed. progress may be nil.
func (c *Catalog) Update(ctx context.Context, refs []host.Ref, progress func(done, total int)) []Problem {
	withdrawn := map[*project.Project]int{}
	due := slices.DeleteFunc(slices.Clone(refs), func(ref host.Ref) bool {
		known, _ := c.card(ref)
		if !known.shows(ref) {
			return false
		}
		p := c.engine.Projects.Of(known.Head.Facts)
		if _, counted := withdrawn[p]; !counted {
			withdrawn[p] = len(p.Own().Forgotten())
		}
		return known.Withdrawn == withdrawn[p]
	})
	var (
		counting sync.Mutex
		done     int
	)
	return c.write(ctx, due, func(ref host.Ref) (*card, error) {
		made, err := c.read(ctx, ref)
		counting.Lock()
		defer counting.Unlock()
		if done++; progress != nil {
			progress(done, len(due))
		}
		return made, err
	})
}

func (c *Catalog) read(ctx context.Context, ref host.Ref) (*card, error) {
	s, err := c.engine.View(ctx, ref)
	if err != nil {
		return nil, err
	}
	known, _ := c.card(ref)
	facts, report := s.State.Facts, s.Report()
	if facts.Role != "" && known.Head.Errand == "" {
		known.Head, _ = readHead(ctx, c.engine, ref) // it then goes by its id
	}
	read := &card{
		Head:  head{Facts: placing(facts), Errand: known.Head.Errand},
		Stuck: report.Stuck != nil, Withdrawn: len(s.Project.Own().Forgotten()),
		Stamp: ref.Stamp, Model: facts.Model, Updated: engine.Or(report.Updated), Prompts: report.Counts.Prompts, Synopsis: synopsisOf(s),
	}
	read.Synopsis.Goal = cmp.Or(read.Synopsis.Goal, read.Head.Errand)
	if engine.Erased(c.engine.Store, ref) {
		read.Head.Errand, read.Synopsis = "", Synopsis{}
	}
	return read, nil
}

// write makes a new card for each session, on all cores.
func (c *Catalog) write(ctx context.Context, refs []host.Ref, read func(host.Ref) (*card, error)) []Problem {
	if len(refs) == 0 {
		return nil
	}
	defer c.save()
	errs := onAllCores(refs, func(_ int, ref host.Ref) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		made, err := read(ref)
		if err == nil {
			c.with(func(cards map[string]*card) { cards[cardName(ref)] = made })
		}
		return err
	})
	return problemsWith(refs, errs)
}
