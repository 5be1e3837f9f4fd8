package fleet

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
)

// Query chooses sessions. Its zero value chooses all.
type Query struct {
	Project *project.Project
	Since   time.Time
	// Words are as for [Listed.Mentions].
	Words string
}

// Sessions lists the conversations that people had, newest first. It reads in full only those of the chosen project. progress may be nil.
func Sessions(ctx context.Context, e *engine.Engine, q Query, progress func(done, total int)) ([]*Listed, []Problem) {
	c := NewCatalog(e)
	refs, problems := c.List(ctx)
	refs = slices.DeleteFunc(refs, func(ref host.Ref) bool { return ref.Updated.Before(q.Since) })
	unplaced := slices.DeleteFunc(slices.Clone(refs), func(ref host.Ref) bool {
		card, _ := c.card(ref)
		return card.Head.dir() != "" || card.shows(ref)
	})
	problems = append(problems, c.write(ctx, unplaced, func(ref host.Ref) (*card, error) {
		head, err := readHead(ctx, e, ref)
		if err == nil && head.dir() == "" {
			return c.read(ctx, ref)
		}
		return &card{Head: head}, err
	})...)
	unwanted := func(ref host.Ref) bool {
		card, ok := c.card(ref)
		return !ok || card.Head.Facts.Role != "" || q.Project != nil && e.Projects.Of(card.Head.Facts).ID != q.Project.ID
	}
	refs = slices.DeleteFunc(refs, unwanted)
	problems = append(problems, c.Update(ctx, refs, progress)...)

	sessions := []*Listed{}
	for _, ref := range slices.DeleteFunc(refs, unwanted) { // later records may have said more
		if l, _ := c.Of(ref); l.Prompts > 0 && !l.Updated.Before(q.Since) && l.Mentions(q.Words) {
			l.Resume = ResumeCommand(e, ref, l.Dir)
			sessions = append(sessions, l)
		}
	}
	slices.SortStableFunc(sessions, func(a, b *Listed) int { return b.Updated.Compare(a.Updated) })
	return sessions, problems
}

// ResumeCommand gives the shell command that reopens a session, or "". It first enters dir, if that is still there.
func ResumeCommand(e *engine.Engine, ref host.Ref, dir string) string {
	adapter, err := e.Hosts.Named(ref.Host)
	if err != nil || adapter.Info().Resume == nil {
		return ""
	}
	command := adapter.Info().Resume(ref)
	if _, err := os.Stat(dir); err != nil || command == "" {
		return command
	}
	return host.InFolder(dir, command)
}
