package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// screenful is how many sessions a terminal is shown, so that the newest does not scroll away.
const screenful = 6

func sessionsCommand(a *app) *cobra.Command {
	var (
		query fleet.Query
		all   bool
		limit int
	)
	cmd := &cobra.Command{
		Use: "sessions [WORD...]", Short: "List this project's sessions: their goals, where they stopped, how to resume them",
		Long: `List this project's sessions, newest first, from every host and worktree.

With WORDs, only those that have them all in what the list shows. To search all that
was said, use "ctxkeel recall".`,
		Example: "  ctxkeel sessions\n  ctxkeel sessions checkout --since 2w\n  ctxkeel sessions --all --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 0 {
				return misused("--limit must be 0 or more")
			}
			if !cmd.Flags().Changed("limit") && !a.json && isTerminal(a.out) {
				limit = screenful
			}
			if query.Words = strings.Join(args, " "); !all {
				query.Project = a.engine.Here()
			}
			sessions, problems := pastSessions(cmd.Context(), a, query)
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			defer sayProblems(a, problems)
			return a.emit(struct {
				Sessions []*fleet.Listed `json:"sessions"`
				Problems []fleet.Problem `json:"problems"`
			}{newest(sessions, limit), append([]fleet.Problem{}, problems...)}, func() { saySessions(a, query, sessions, limit) })
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every project's sessions")
	cmd.Flags().IntVar(&limit, "limit", 0, fmt.Sprintf("list at most this `many`, or all for 0 (default: %d on a terminal, else all)", screenful))
	sinceFlag(a, cmd, &query.Since, "")
	return a.report(cmd)
}

func pastSessions(ctx context.Context, a *app, query fleet.Query) ([]*fleet.Listed, []fleet.Problem) {
	progress, finish := a.progressBar("Reading")
	defer finish()
	return fleet.Sessions(ctx, a.engine, query, progress)
}

// orPastSessions has bare ctxkeel, on a terminal with nothing active, say where the user left off.
func orPastSessions(a *app, status func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if !isTerminal(a.out) || cmd.Flags().NFlag() > 0 {
			return status(cmd, args)
		}
		refs, _ := fleet.List(cmd.Context(), a.engine)
		if len(refs) == 0 || len(fleet.Active(a.engine, refs)) > 0 {
			return status(cmd, args)
		}
		for _, query := range []fleet.Query{{Project: a.engine.Here()}, {}} {
			if sessions, problems := pastSessions(cmd.Context(), a, query); len(sessions) > 0 && cmd.Context().Err() == nil {
				a.say("No session was active in the last day. This is where you left off:")
				a.say("")
				saySessions(a, query, sessions, screenful)
				sayProblems(a, problems)
				return nil
			}
		}
		return status(cmd, args)
	}
}

func newest(sessions []*fleet.Listed, limit int) []*fleet.Listed {
	if limit > 0 && limit < len(sessions) {
		return sessions[:limit]
	}
	return sessions
}

func saySessions(a *app, query fleet.Query, sessions []*fleet.Listed, limit int) {
	if len(sessions) == 0 {
		sayNoSessions(a, query)
		return
	}
	shown := newest(sessions, limit)
	for i, s := range shown {
		if i > 0 {
			a.say("")
		}
		saySession(a, s, query.Project == nil)
	}
	command := "ctxkeel sessions"
	if query.Project == nil {
		command += " --all"
	}
	if more := len(sessions) - len(shown); more > 0 {
		a.say("\n%s; `%s --limit 0` lists them all, and words filter them.", prose.Count(more, "older session"), command)
	}
}

func sayNoSessions(a *app, query fleet.Query) {
	found := "No sessions"
	if query.Words != "" || !query.Since.IsZero() {
		found = "No matching sessions"
	}
	switch {
	case query.Project != nil:
		a.say("%s in %s. --all looks in every project.", found, a.short(query.Project.Dir))
	case query.Words != "":
		a.say("%s. `ctxkeel recall --all` searches all that was said.", found)
	default:
		a.say("%s.", found)
	}
}

func saySession(a *app, s *fleet.Listed, withProject bool) {
	const longest, mostOpen = 110, 3
	about := []string{a.ago(&s.Updated), "", s.Branch, s.Host, prose.Count(s.Prompts, "prompt"), shortName(s.Ref)}
	if withProject {
		about[1] = s.Project
	}
	fmt.Fprintln(a.out, a.paint(bold, prose.Line(cmp.Or(s.Goal, "(no clear goal)"), longest+10)))
	fmt.Fprintln(a.out, "  "+a.paint(faint, prose.Line(strings.Join(slices.DeleteFunc(about, func(part string) bool { return part == "" }), " · "), 2*longest)))
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(a.out, "  %s %s\n", a.paint(faint, fmt.Sprintf("%-8s", label)), printable(text))
		}
	}
	row("Began", prose.Line(s.Opening, longest))
	row("Stopped", prose.Line(s.Stopped, longest))
	for _, open := range s.Open[:min(len(s.Open), mostOpen)] {
		row("Open", prose.Line(open, longest))
	}
	if more := len(s.Open) - mostOpen; more > 0 {
		row("", fmt.Sprintf("and %d more", more))
	}
	switch {
	case s.Stuck:
		row("Stuck", "ctxkeel rescue "+host.Quote(s.Ref.Name()))
	case disk.Same(s.Dir, a.engine.Dir):
		row("Resume", fleet.ResumeCommand(a.engine, s.Ref, ""))
	default:
		row("Resume", s.Resume)
	}
}
