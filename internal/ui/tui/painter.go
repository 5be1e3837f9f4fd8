package tui

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

// painter puts one session into lines of a given width. It knows nothing of the list or the keys.
type painter struct {
	engine *engine.Engine
	theme  theme
	width  int
}

func (p painter) rule(title, note string) string {
	if note != "" {
		note = " " + note + " ─"
	}
	title = ansi.Truncate(title, p.width-ansi.StringWidth(note)-4, "…")
	return faint.on("─ ") + title + faint.on(" "+strings.Repeat("─", max(0, p.width-ansi.StringWidth(title+note)-3))+note)
}

// short puts ~ for the home folder.
func (p painter) short(text string) string {
	const separator = string(os.PathSeparator)
	text = strings.ReplaceAll(" "+text, " "+p.engine.Env.Home+separator, " ~"+separator)
	return text[1:]
}

func (p painter) about(r *engine.Report) string {
	active := age(r.Updated, p.engine.Now())
	switch active {
	case unknown:
		active = ""
	case "now":
		active = "active now"
	default:
		active += " ago"
	}
	return plain(joined(r.Host, string(engine.Or(r.Role)), engine.Or(r.Model), active, p.short(engine.Or(r.Workspace))))
}

func (p painter) summary(r *engine.Report) []string {
	advice := wrap(strings.Replace(plain(r.Advice), "Run `ctxkeel rescue`.", "Press r to rescue it.", 1), p.width-2)
	if room := summaryHeight - 2; len(advice) > room {
		advice[room-1] = strings.Join(advice[room-1:], " ")
		advice = advice[:room]
	}
	for i := range advice {
		if r.Stuck != nil || r.Level > policy.OK {
			advice[i] = p.theme.health(r).on(advice[i])
		}
	}
	size := r.Context.Shown(prose.Short) + " of " + prose.Short(r.Context.Window) + " tokens"
	return append([]string{faint.on(p.about(r)), joined(size, compaction(r))}, advice...)
}

// compaction says when the host will compact.
func compaction(r *engine.Report) string {
	if r.Context.CompactsAt == nil {
		return "automatic compaction is off"
	}
	text := "compacts at " + prose.Short(*r.Context.CompactsAt)
	switch f := r.Forecast; {
	case f == nil || r.Stuck != nil:
	case f.Steps == 0:
		text += ", which is due"
	default:
		text += fmt.Sprintf(" in ~%s (%d to %d)", prose.Count(f.Steps, "request"), f.Low, f.High)
		if minutes := engine.Or(f.Minutes); minutes > 0 {
			text += fmt.Sprintf(", ~%d min", minutes)
		}
	}
	return text
}

func (p painter) paneLines(shown *pane, r *engine.Report) []string {
	width, d := p.width-2, &shown.detail
	switch {
	case d.of != identify(r):
		return []string{faint.on("Reading…")}
	case d.err != nil:
		return wrap(describe(d.err), width)
	case shown.tab == anchorTab && d.anchor == "":
		return wrap("There is nothing to restore yet.", width)
	case shown.tab == anchorTab:
		return append([]string{faint.on("What the model would be given after a compaction now:"), ""}, wrap(d.anchor, width)...)
	case shown.tab == deedsTab:
		return p.deedLines(d.deeds, width)
	}
	return slices.Concat(p.gaugeLines(r, width), p.fillLines(&d.fill, width))
}

// labelled wraps text beside a label that has been fitted to its column.
func labelled(label string, column int, text string, width int) []string {
	lines := wrap(plain(text), width-column)
	for i := range lines {
		lines[i], label = faint.on(left(label, column))+lines[i], ""
	}
	return lines
}

func (p painter) gaugeLines(r *engine.Report, width int) (lines []string) {
	const column = 10
	add := func(label, text string) { lines = append(lines, labelled(label, column, text, width)...) }
	c := &r.Context
	add("Session", r.Ref.Name())
	add("", p.about(r))
	add("Tokens", fmt.Sprintf("%s of %s (%s); levels at %s %s %s %s", c.Shown(prose.Grouped), prose.Grouped(c.Window), c.WindowSource,
		prose.Short(c.Levels[0]), prose.Short(c.Levels[1]), prose.Short(c.Levels[2]), prose.Short(c.Levels[3])))
	add("Forecast", compaction(r))
	if r.Request.Bytes != nil {
		add("Request", r.Request.Shown())
	}
	add("Cycle", fmt.Sprintf("%s, %s; %s so far", prose.Count(r.Cycle.Prompts, "prompt"), prose.Count(r.Cycle.ToolCalls, "tool call"),
		prose.Count(r.Counts.Compactions, "compaction")))
	for _, signal := range r.Signals {
		add("Signal", signal.Kind+": "+signal.Evidence)
	}
	if r.AtFault != nil {
		add("At fault", *r.AtFault)
	}
	return lines
}

func (p painter) fillLines(e *engine.Explanation, width int) (lines []string) {
	const barWidth, figureWidth = 12, 8
	total := max(1, engine.Or(e.Session.Context.Tokens))
	for _, group := range e.Lists() {
		if len(group.Parts) > 0 {
			lines = append(lines, "", bold.on(group.Title))
		}
		for _, part := range group.Parts {
			name := plain(part.Name)
			if part.Count > 1 {
				name += faint.on(fmt.Sprintf(" ×%d", part.Count))
			}
			filled := max(0, min(barWidth, (part.Tokens*barWidth+total/2)/total))
			bar := strings.Repeat("━", filled) + faint.on(strings.Repeat("·", barWidth-filled))
			lines = append(lines, right("~"+prose.Grouped(part.Tokens), figureWidth)+"  "+bar+"  "+name)
		}
	}
	if e.Audit != nil && (e.Audit.Empty || len(e.Audit.Items) > 0) {
		lines = append(lines, "", bold.on("The last compaction's summary"))
		if e.Audit.Empty {
			lines = append(lines, "It is empty or a placeholder.")
		}
		for _, item := range e.Audit.Items {
			fate := p.theme.level(policy.Critical).on("lost")
			if item.Kept {
				fate = p.theme.level(policy.OK).on("kept")
			}
			lines = append(lines, right(fate, figureWidth)+"  "+plain(item.Kind+": "+item.Text))
		}
	}
	for _, advice := range e.Advice {
		lines = append(append(lines, ""), wrap(advice, width)...)
	}
	return lines
}

func (p painter) deedLines(deeds []engine.Deed, width int) (lines []string) {
	const column, layout = 20, "Jan _2 15:04"
	for _, deed := range slices.Backward(deeds) {
		label := deed.At.Local().Format(layout) + right(prose.Short(deed.Tokens), column-len(layout)-2)
		lines = append(lines, labelled(label, column, p.short(deed.Sentence()), width)...)
	}
	if len(lines) == 0 {
		return wrap("Nothing so far. ctxkeel acts through its hooks (`ctxkeel init`) or `ctxkeel watch`, and leaves a healthy session alone.", width)
	}
	return lines
}
