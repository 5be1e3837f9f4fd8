package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Overview reports on many sessions at once. Those that nothing has read before are
// only skimmed, and their skims share one file of the cache. The rest go through a [Catalog].
type Overview struct {
	// Brief is for a table: it gives every session its goal, and to those that have been still for a day only their size.
	Brief bool
	// Progress may be nil.
	Progress func(done, total int)

	engine  *engine.Engine
	catalog *Catalog
	skims   map[string]*engine.Skim
}

// NewOverview does no work.
func NewOverview(e *engine.Engine) *Overview { return &Overview{engine: e, catalog: NewCatalog(e)} }

// Reports is [Reports] for the chosen ones of all the sessions that there are.
func (o *Overview) Reports(ctx context.Context, chosen, all []host.Ref) ([]*engine.Report, []Problem) {
	document := catalogFile(o.engine, "skims")
	var earlier map[string]*engine.Skim
	if document.Load(&earlier) != nil {
		earlier = nil
	}
	o.skims = map[string]*engine.Skim{}
	for _, ref := range all {
		if skim := earlier[cardName(ref)]; skim != nil {
			o.skims[cardName(ref)] = skim
		}
	}
	var (
		skimmer = engine.Skimmer{Engine: o.engine}
		reports = make([]*engine.Report, len(chosen))
		mu      sync.Mutex
		done    int
		unread  []host.Ref
	)
	progress := func(more int) {
		if o.Progress != nil {
			o.Progress(done+more, len(chosen))
		}
	}
	onAllCores(chosen, func(i int, ref host.Ref) error {
		report, skim := skimmer.Report(ctx, ref, earlier[cardName(ref)], !o.Brief || isActive(o.engine, ref))
		mu.Lock()
		defer mu.Unlock()
		if reports[i] = report; report == nil {
			delete(o.skims, cardName(ref))
			unread = append(unread, ref)
			return nil
		}
		o.skims[cardName(ref)], done = skim, done+1
		progress(0)
		return nil
	})
	if !maps.Equal(o.skims, earlier) {
		_ = document.Save(o.skims) // without a cache the next list is slower, no more
	}
	if o.Brief {
		o.catalog.Update(ctx, unread, func(read, _ int) { progress(read) }) // first, so that each is read once; what fails here fails below
	}
	errs := onAllCores(chosen, func(i int, ref host.Ref) (err error) {
		if reports[i] == nil {
			reports[i], err = reportOn(ctx, o.engine, ref)
		}
		return err
	})
	return slices.DeleteFunc(reports, func(r *engine.Report) bool { return r == nil }), problemsWith(chosen, errs)
}

// About gives a session's project and goal, as far as they are known.
func (o *Overview) About(r *engine.Report) (project, goal string) {
	skim := o.skims[cardName(r.Ref)]
	if skim == nil {
		listed, _ := o.catalog.Of(r.Ref)
		return listed.Project, listed.Goal
	}
	if r.Project.Dir != "" {
		project = r.Project.Name
	}
	return project, glance(skim.Title)
}
