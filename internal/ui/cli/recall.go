package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/recall"
	"github.com/ctxkeel/ctxkeel/internal/worker"
)

type recallOptions struct {
	recall.Query
	all                bool
	open, call, forget string
}

func recallCommand(a *app) *cobra.Command {
	var o recallOptions
	cmd := &cobra.Command{
		Use: "recall QUERY...", Short: "Search everything said in this project, compacted parts included",
		Example: `  ctxkeel recall what did I decide about the JSON names
  ctxkeel recall --mine --since 2w staging port
  ctxkeel recall --open 412
  ctxkeel recall --forget 3f2a`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Text = strings.TrimSpace(strings.Join(args, " "))
			switch asked := slices.DeleteFunc([]string{o.Text, o.open, o.call, o.forget}, func(s string) bool { return s == "" }); {
			case len(asked) == 0:
				return misused("say what to search for")
			case len(asked) > 1 && o.open == "":
				return misused("give only one of a query, --open, --call and --forget")
			}
			index, err := worker.OpenIndex(a.engine)
			if err != nil {
				return err
			}
			defer index.Close()
			switch {
			case o.forget != "":
				return forgetSession(cmd.Context(), a, index, o.forget)
			case o.open != "":
				return openHit(cmd.Context(), a, index, o.open)
			}
			return searchIndex(cmd.Context(), a, index, o)
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&o.Limit, "limit", "n", 10, "the most hits to show")
	sinceFlag(a, cmd, &o.Since, "")
	flags.BoolVar(&o.Mine, "mine", false, "search only your own words")
	flags.BoolVar(&o.all, "all", false, "search every project")
	flags.StringVar(&o.Session, "session", "", "search only this `session`")
	flags.StringVar(&o.open, "open", "", "show the hit with this `id` in its context")
	flags.StringVar(&o.call, "call", "", "print the whole result of the tool call with this `id`")
	flags.StringVar(&o.forget, "forget", "", "take this `session` out of the index, the cache and the memory files, for good")
	return a.report(cmd)
}

func searchIndex(ctx context.Context, a *app, index *recall.Index, o recallOptions) error {
	if err := catchUp(ctx, a, index, &o); err != nil {
		return err
	}
	if o.call != "" {
		result, err := index.Result(ctx, o.call, o.Query)
		if err != nil {
			return err
		}
		return a.emit(map[string]any{"hits": []recall.Hit{result}}, func() { a.say("%s", result.Excerpt) })
	}
	hits, err := index.Search(ctx, o.Query)
	if err != nil {
		return err
	}
	return a.emit(map[string]any{"hits": append([]recall.Hit{}, hits...)}, func() { sayHits(a, hits, o) })
}

// catchUp indexes what the options ask about, and sets the query's scope to that.
func catchUp(ctx context.Context, a *app, index *recall.Index, o *recallOptions) (err error) {
	progress, done := a.progressBar("Indexing")
	switch {
	case o.Session != "":
		if ref, findErr := fleet.Find(ctx, a.engine, o.Session); findErr == nil {
			o.Session, err = ref.ID, worker.IndexSession(ctx, a.engine, ref)
			break
		}
		gone, err := findIndexed(ctx, a, index, o.Session)
		o.Session = gone.ID
		return err
	case o.all:
		err = worker.IndexAll(ctx, a.engine, progress)
	default:
		o.Project, err = stateFolder(a).ID, worker.IndexProject(ctx, a.engine, stateFolder(a), progress)
	}
	done()
	a.warn(err)
	return nil
}

func openHit(ctx context.Context, a *app, index *recall.Index, typed string) error {
	const around = 3
	id, err := strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(typed), "#"), 10, 64)
	if err != nil {
		return misused("--open takes the number in front of a hit, such as 412, not %.40q", typed)
	}
	hits, err := index.Around(ctx, id, recall.Query{}, around)
	if err != nil {
		return fmt.Errorf("open #%d: %w", id, err)
	}
	return a.emit(map[string]any{"hits": hits}, func() {
		for _, hit := range hits {
			if sayHeading(a, hit, false); hit.ID == id && hit.Call != "" {
				fmt.Fprintln(a.out, a.paint(faint, "  For the call's whole result: ctxkeel recall --session "+host.Quote(hit.Session)+" --call "+host.Quote(hit.Call)))
			}
			a.say("  %s", strings.ReplaceAll(hit.Excerpt, "\n", "\n  "))
		}
	})
}

func forgetSession(ctx context.Context, a *app, index *recall.Index, name string) error {
	target, err := findIndexed(ctx, a, index, name)
	if err != nil {
		return err
	}
	ref, err := fleet.Find(ctx, a.engine, name)
	if err != nil {
		ref = host.Ref{Host: target.Host, ID: target.ID}
	}
	changed, err := worker.Erase(ctx, a.engine, index, ref)
	if err != nil {
		return err
	}
	return a.emit(map[string]any{"forgotten": ref.ID, "files": append([]string{}, changed...)}, func() {
		a.say("Session %s is out of the index and the cache. Its pins stay, and so does its host's own transcript.", ref.ID)
		if len(changed) > 0 {
			a.say("What was written from it is out of these files, though git's history keeps whatever was committed:\n  %s", strings.Join(changed, "\n  "))
		}
	})
}

// findIndexed finds a session among the hosts' or, if its transcript is gone, in the index.
func findIndexed(ctx context.Context, a *app, index *recall.Index, name string) (recall.Named, error) {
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

func sayHits(a *app, hits []recall.Hit, o recallOptions) {
	switch {
	case len(hits) > 0:
	case o.Project == "":
		a.say("Nothing found.")
	default:
		a.say("Nothing found in this project's sessions and notes. --all searches every project.")
	}
	full := recall.FullMatches(hits)
	for i, hit := range hits {
		if i > 0 {
			fmt.Fprintln(a.out)
		}
		if i == 0 && full == 0 {
			fmt.Fprintln(a.out, a.paint(yellow, "No hit has all of the words.")+"\n")
		} else if i == full {
			fmt.Fprintln(a.out, a.paint(yellow, "Full matches end here.")+"\n")
		}
		sayHeading(a, hit, o.all)
		sayTurn(a, hit.Before)
		a.say("  > %s", hit.Excerpt)
		sayTurn(a, hit.After)
		var remarks []string
		if hit.Missing != nil {
			remarks = append(remarks, "without: "+strings.Join(hit.Missing, ", "))
		}
		if hit.Similar > 0 {
			remarks = append(remarks, fmt.Sprint(hit.Similar, " more like it"))
		}
		if remarks != nil {
			fmt.Fprintln(a.out, a.paint(faint, "    ("+strings.Join(remarks, "; ")+")"))
		}
	}
}

func sayHeading(a *app, hit recall.Hit, withProject bool) {
	heading := fmt.Sprintf("%s  %s  %s %s", hit.At.Local().Format("2006-01-02 15:04"), a.short(hit.Origin), hit.Host, hit.Session)
	if withProject {
		heading += "  " + a.short(hit.Project)
	}
	fmt.Fprintln(a.out, a.paint(bold, fmt.Sprint("#", hit.ID)), "", a.paint(faint, prose.Line(heading, 300)))
	if hit.Title != "" {
		fmt.Fprintln(a.out, a.paint(faint, "  in “"+hit.Title+"”"))
	}
}

func sayTurn(a *app, turn *recall.Turn) {
	if turn != nil {
		fmt.Fprintln(a.out, "   ", a.paint(faint, turn.Origin+":"), printable(turn.Excerpt))
	}
}

// progressBar draws on a terminal, once the work has turned out to take a while.
func (a *app) progressBar(label string) (progress func(done, total int), finish func()) {
	const barWidth, delay = 24, 200 * time.Millisecond
	if !isTerminal(a.err) {
		return func(int, int) {}, func() {}
	}
	start, drawn := a.engine.Now(), false
	progress = func(done, total int) {
		if a.engine.Now().Sub(start) > delay {
			drawn = true
			fmt.Fprintf(a.err, "\r%s %s %d/%d", label, bar(float64(done)/float64(max(total, 1)), barWidth), done, total)
		}
	}
	return progress, func() {
		if drawn {
			fmt.Fprint(a.err, "\r\x1b[K")
		}
	}
}
