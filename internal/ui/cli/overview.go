package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// sayOverview prints the health of the live sessions, and under it the goals of those that have ended.
func sayOverview(a *app, overview *fleet.Overview, live, ended []*engine.Report) {
	listed := map[string]bool{}
	for _, r := range slices.Concat(live, ended) {
		listed[r.ID], listed[r.Ref.Name()] = true, true
	}
	underParent := func(r *engine.Report) bool {
		return engine.Or(r.Role) == event.RoleSubagent && r.Parent != nil && *r.Parent != r.ID && listed[*r.Parent]
	}
	all := len(live) + len(ended)
	live = slices.DeleteFunc(live, func(r *engine.Report) bool { return underParent(r) && !troubled(r) })
	ended = slices.DeleteFunc(ended, underParent)

	sessionTable(a, overview, live, "CONTEXT,TOKENS,LEFT,LEVEL,ACTIVE", func(r *engine.Report) []string {
		const barWidth = 10
		gauge, left := "", "-"
		if r.Context.Tokens != nil {
			gauge = fmt.Sprintf("%s %3.0f%%", bar(r.Share(), barWidth), r.Share()*100)
		}
		if r.Context.Tokens != nil && r.Context.CompactsAt != nil {
			left = prose.Short(headroom(r))
		}
		return []string{a.paint(levelColour(r), gauge), shortTokens(r), left, a.paint(levelColour(r), verdict(r)), a.ago(r.Updated)}
	})
	if len(live) > 0 && len(ended) > 0 {
		a.say("\nEnded:")
	}
	sessionTable(a, overview, ended, "TOKENS,ACTIVE", func(r *engine.Report) []string {
		if r.Stuck != nil {
			return []string{verdict(r), a.ago(r.Updated)}
		}
		if c := &r.Context; c.Measured != nil && !c.Stale { // the host's last word on it
			return []string{prose.Short(*c.Measured) + "/" + prose.Short(c.Window), a.ago(r.Updated)}
		}
		return []string{shortTokens(r), a.ago(r.Updated)}
	})
	if folded := all - len(live) - len(ended); folded > 0 {
		a.say("Also %s, healthy or ended; --json lists them.", prose.Count(folded, "sub-agent"))
	}
	if len(live) > 0 && troubled(live[0]) {
		a.say("\n%s: %s", shortName(live[0].Ref), live[0].Advice)
	}
}

// sessionTable prints the given columns between each session's name and its goal.
func sessionTable(a *app, overview *fleet.Overview, reports []*engine.Report, titles string, cells func(*engine.Report) []string) {
	const longestProject, longestGoal = 22, 50
	if len(reports) == 0 {
		return
	}
	rows := [][]string{strings.Split("SESSION,HOST,PROJECT,"+titles+",", ",")}
	for _, r := range reports {
		project, goal := overview.About(r)
		if goal != "" {
			rows[0][len(rows[0])-1] = "GOAL"
		}
		project = cmp.Or(project, filepath.Base(cmp.Or(engine.Or(r.Workspace), "-")))
		rows = append(rows, slices.Concat([]string{shortName(r.Ref), r.Host, prose.Line(project, longestProject)}, cells(r), []string{prose.Line(goal, longestGoal)}))
	}
	for i, title := range rows[0] {
		rows[0][i] = a.paint(faint, title)
	}
	table(a.out, rows)
}

// shortName is enough of a session's name to type.
func shortName(ref host.Ref) string {
	const idLength, longest = 13, 44
	return prose.Line(cmp.Or(ref.Key, strings.ToValidUTF8(ref.ID[:min(len(ref.ID), idLength)], "")), longest)
}

func shortTokens(r *engine.Report) string {
	return r.Context.Shown(prose.Short) + "/" + prose.Short(r.Context.Window)
}
