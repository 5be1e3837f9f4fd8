package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/storage/recall"
	"github.com/ctxkeel/ctxkeel/internal/worker"
)

func recallCommand(a *app) *cobra.Command {
	var (
		limit  int
		open   int64
		forget string
	)
	cmd := &cobra.Command{
		Use: "recall QUERY...", Short: "Search everything said in this project, compacted parts included",
		Example: "  ctxkeel recall staging port\n  ctxkeel recall --open 412\n  ctxkeel recall --forget 3f2a",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, query := cmd.Context(), recall.Query{Text: strings.Join(args, " "), Project: stateFolder(a).Dir, Limit: limit}
			if strings.TrimSpace(query.Text) == "" && open == 0 && forget == "" {
				return misused("say what to search for")
			}
			if open == 0 && forget == "" {
				progress, done := a.progressBar("Indexing")
				err := worker.IndexProject(ctx, a.engine, stateFolder(a), progress)
				done()
				a.warn(err)
			}
			index, err := worker.OpenIndex(a.engine)
			if err != nil {
				return err
			}
			defer index.Close()
			var hits []recall.Hit
			switch {
			case forget != "":
				return forgetSession(ctx, a, index, forget)
			case open != 0:
				const around = 3
				hits, err = index.Around(ctx, open, query, around)
			default:
				hits, err = index.Search(ctx, query)
			}
			if err != nil {
				return err
			}
			return a.emit(map[string]any{"hits": append([]recall.Hit{}, hits...)}, func() { sayHits(a, hits) })
		},
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 10, "the most hits to show")
	cmd.Flags().Int64Var(&open, "open", 0, "show the hit with this `id` in its context")
	cmd.Flags().StringVar(&forget, "forget", "", "take this `session` out of the index for good")
	return a.report(cmd)
}

func forgetSession(ctx context.Context, a *app, index *recall.Index, name string) error {
	target, err := updateIndex(ctx, a, index, name)
	if err != nil {
		return err
	}
	if err := index.Forget(ctx, target.Host, target.ID); err != nil {
		return err
	}
	name = target.ID
	return a.emit(map[string]string{"forgotten": name}, func() {
		a.say("Session %s is out of the index. Its summaries in the memory files are yours to delete.", name)
	})
}

// updateIndex finds a session among the hosts' or, if its transcript is gone, in the index.
func updateIndex(ctx context.Context, a *app, index *recall.Index, name string) (recall.Named, error) {
	ref, findErr := fleet.Find(ctx, a.engine, name)
	if findErr == nil {
		return recall.Named{Host: ref.Host, ID: ref.ID}, nil
	}
	found, err := index.Sessions(ctx, name)
	if i := slices.IndexFunc(found, func(s recall.Named) bool { return s.ID == name }); i >= 0 {
		return found[i], nil
	}
	// Find's own error may be that several sessions fit, so a lone match here must be one that no host has.
	listed := func(id string) bool { _, err := fleet.Find(ctx, a.engine, id); return err == nil }
	if len(found) == 1 && !listed(found[0].ID) {
		return found[0], nil
	}
	if len(found) > 1 {
		findErr = fmt.Errorf("%d sessions in the index start with %q; give more of the id", len(found), name)
	}
	return recall.Named{}, cmp.Or(err, findErr)
}

func sayHits(a *app, hits []recall.Hit) {
	if len(hits) == 0 {
		a.say("Nothing found in this project's sessions and notes.")
	}
	for _, hit := range hits {
		heading := fmt.Sprintf("#%d  %s  %s  %s %s", hit.ID, hit.At.Local().Format("2006-01-02 15:04"), a.short(hit.Origin), hit.Host, hit.Session)
		fmt.Fprintln(a.out, a.paint(faint, prose.Line(heading, 300)))
		a.say("  %s", strings.ReplaceAll(strings.TrimSpace(hit.Excerpt), "\n", "\n  "))
	}
}

// progressBar draws on a terminal, once the work has turned out to take a while.
func (a *app) progressBar(label string) (progress func(done, total int), finish func()) {
	const barWidth, delay = 24, 200 * time.Millisecond
	if !isTerminal(a.err) {
		return nil, func() {}
	}
	start, drawn := a.engine.Now(), false
	progress = func(done, total int) {
		if a.engine.Now().Sub(start) > delay {
			drawn = true
			fmt.Fprintf(a.err, "\r%s %s %d/%d", label, bar(float64(done)/float64(total), barWidth), done, total)
		}
	}
	return progress, func() {
		if drawn {
			fmt.Fprint(a.err, "\r\x1b[K")
		}
	}
}
