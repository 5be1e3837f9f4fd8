package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// dialog is a text that takes the screen: the help, a plan to agree to, or its result.
type dialog struct {
	title, text string
	scroll      scroll
	// act carries the plan out once the user has said yes to question, and says what came of it.
	question string
	act      func() (string, error)
	// waiting says that the plan is being made or, if acting is set too, carried out.
	waiting, acting bool
}

// answer replaces the dialog that was waiting for it.
type answer struct {
	to   *dialog
	next dialog
	// result marks the outcome of an action.
	result bool
}

func (m *model) dialogHeight() int { return m.height - frameHeight + 1 }

func (d *dialog) view(width, height int) (lines []string, position string) {
	if d.text == help { // it is ours, and its columns must stay
		return d.scroll.view(strings.Split(help, "\n"), height)
	}
	return d.scroll.view(wrap(d.text, width), height)
}

// propose makes a plan for the session that is selected now, wherever the list moves meanwhile.
func (m *model) propose(plan func(host.Ref) (dialog, error)) tea.Cmd {
	r := m.list.selected()
	if r == nil {
		m.notice = "No session is selected."
		return nil
	}
	m.list.move(0)
	waiting := &dialog{title: title(r), waiting: true}
	m.dialog = waiting
	return func() tea.Msg {
		next, err := plan(r.Ref)
		if err != nil {
			next.text = describe(err)
		}
		next.title += " " + title(r)
		return answer{to: waiting, next: next}
	}
}

func (m *model) hear(a answer) {
	if a.result {
		m.results = append(m.results, a.next.text)
		m.pane.expire()
		a.next.text += "\n\nThis is printed again when you quit, for copying."
	}
	if m.dialog == a.to {
		m.dialog = &a.next
	}
}

func (m *model) pressInDialog(key string) tea.Cmd {
	d := m.dialog
	by, moves := motion(key, m.dialogHeight())
	switch {
	case d.acting:
	case moves:
		d.scroll += scroll(by)
	case d.act != nil && (key == "y" || key == "Y"):
		d.waiting, d.acting = true, true
		return func() tea.Msg {
			text, err := d.act()
			if err != nil {
				text = "That did not work: " + describe(err)
			}
			return answer{to: d, next: dialog{title: d.title, text: text}, result: err == nil}
		}
	case key == "esc" || key == "enter" || key == "q" || key == "n" || key == "N" || key == "?":
		if m.dialog = nil; d.act != nil {
			m.notice = "Nothing was changed."
		}
	}
	return nil
}

func (m *model) compress(ref host.Ref) (dialog, error) {
	return dialog{
		title: "Compress", question: "Write the summary?",
		text: "This appends a summary of the session to today's memory file, and saves its rules, decisions and state.\n\n" +
			"The session itself is not changed. To free its context, compact it in its host.",
		act: func() (string, error) {
			var summary engine.Summary
			err := m.engine.Edit(m.ctx, ref, func(s *engine.Session) (err error) {
				summary, err = s.Scribe().Compress(m.ctx)
				return err
			})
			switch {
			case summary.Written:
				return "Wrote the " + summary.Level + " summary to " + summary.Path, err
			case summary.Path != "":
				return "This cycle's " + summary.Level + " summary is already in " + summary.Path, err
			}
			return "The " + summary.Level + " summary was left to summary.command.", err
		},
	}, nil
}

func (m *model) handOff(ref host.Ref) (dialog, error) {
	d := dialog{title: "Handoff from"}
	s, err := m.engine.View(m.ctx, ref)
	if err != nil {
		return d, err
	}
	d.text, d.question = brief.Handoff(s.Material()), "Save it, for the next session there to resume?"
	d.act = func() (string, error) {
		path, err := s.Scribe().SaveHandoff(m.ctx)
		return "Saved the handoff to " + path, err
	}
	return d, nil
}

func (m *model) rescue(ref host.Ref) (dialog, error) {
	d := dialog{title: "Rescue", text: "This session is not stuck, so there is nothing to rescue."}
	plan, err := m.engine.PlanRescue(m.ctx, ref)
	if err != nil || plan.Stuck == nil {
		return d, err
	}
	d.text, d.question = plainLines(plan.Plan()), "Go ahead?"
	if plan.NeedsConsent() {
		d.question = "Have the host " + plan.Method + " this session?"
	}
	d.act = func() (string, error) {
		err := m.engine.Rescue(m.ctx, plan)
		return strings.Join(plan.Outcome(), "\n"), err
	}
	return d, nil
}

func plainLines(lines []string) string {
	for i, line := range lines {
		lines[i] = line[:len(line)-len(strings.TrimLeft(line, " "))] + plain(strings.TrimLeft(line, " "))
	}
	return strings.Join(lines, "\n")
}
