package web

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// detail is all that a session's page shows.
type detail struct {
	engine.Explanation
	timeline

	Ended      bool        `json:"ended"`
	Branch     string      `json:"branch"`
	Resume     string      `json:"resume"`
	Title      string      `json:"title"`
	Work       standing    `json:"work"`
	State      brief.State `json:"state"`
	StateSaved bool        `json:"state_saved"`
	Anchor     string      `json:"anchor"`
	Handoff    string      `json:"handoff"`
}

// address is how a session is named in a URL.
type address struct{ host, id string }

func errGone() error {
	return refusal{http.StatusNotFound, "no such session; its host may have deleted it"}
}

func (s *Server) session(w http.ResponseWriter, r *http.Request) error {
	ctx, at := r.Context(), address{r.PathValue("host"), r.PathValue("id")}
	reports, _ := s.board.Snapshot()
	var live *engine.Report
	if i := slices.IndexFunc(reports, func(report *engine.Report) bool { return at.names(report.Ref) }); i >= 0 {
		live = reports[i]
	}
	answer, err := revision(live)
	if err == nil && r.Header.Get("If-None-Match") != answer.tag {
		err = s.reading(ctx, func() error {
			d, err := s.describe(ctx, at, live)
			if err != nil {
				return err
			}
			encoded, err := encode(d)
			answer.body = encoded.body
			return err
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errGone()
	}
	if err == nil {
		answer.send(w, r)
	}
	return err
}

// revision tags a session's page without reading its ledger. The report, which is nil for an old
// session, tells of most changes; the clock covers the rest, such as an edited state file.
func revision(live *engine.Report) (document, error) {
	const reread = 15 * time.Second
	stamp := fmt.Sprint(time.Now().Truncate(reread).Unix())
	if live != nil {
		stamp += live.Ref.Stamp
	}
	return encode([]any{stamp, live})
}

// names also takes a key, by which a sub-agent may name its parent, and the label in an alert.
func (a address) names(ref host.Ref) bool {
	return ref.Host == a.host && (ref.ID == a.id || ref.Key == a.id || label(ref.ID) == a.id)
}

// describe never uses [engine.Engine.Find], which would take the id for a path.
func (s *Server) describe(ctx context.Context, at address, live *engine.Report) (*detail, error) {
	var ref host.Ref
	if live != nil {
		ref = live.Ref
	} else {
		refs, _ := fleet.List(ctx, s.m)
		i := slices.IndexFunc(refs, at.names)
		if i < 0 {
			return nil, errGone()
		}
		ref = refs[i]
	}
	viewed, err := s.m.View(ctx, ref)
	if err != nil {
		return nil, err
	}
	s.lists.catalog.Update(ctx, []host.Ref{ref}, nil)
	listed, _ := s.lists.catalog.Of(ref)
	material := viewed.Material()
	anchor, restored := brief.AnchorItems(material)
	d := &detail{
		Explanation: viewed.Explain(), timeline: newTimeline(viewed.Ledger.Entries, viewed.Deeds()),
		Title: listed.Goal, Branch: listed.Branch, Resume: fleet.ResumeCommand(s.m, ref, listed.Dir),
		Work: standingOf(material.Work(), restored), State: brief.Discover(material), Anchor: anchor, Handoff: brief.Handoff(material),
	}
	if _, ended := fleet.Triage(s.m, []*engine.Report{d.Session}); len(ended) > 0 {
		d.Session, d.Ended = ended[0], true
	}
	if material.Saved != nil {
		d.State, d.StateSaved = *material.Saved, true
	}
	return d, nil
}
