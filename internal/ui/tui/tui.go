// Package tui is the live terminal view of the sessions on a [fleet.Board].
//
// Text from a session reaches the screen only through [plain] or [wrap], which leave
// nothing that a terminal would obey. No meaning rests on colour alone.
package tui

import (
	"context"
	"fmt"
	"io"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
)

// Options is how the view is run.
type Options struct {
	// All shows sessions however old.
	All    bool
	Colour bool
	// In and Out are the terminal.
	In  io.Reader
	Out io.Writer
}

// Run shows the view until the user quits or ctx ends. It gives what the user's actions
// came to, for printing where it can be copied. That text may hold control characters.
func Run(ctx context.Context, m *engine.Engine, options Options) (results []string, err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	view := newModel(running, m, options)
	go view.board.Run(running)
	program := tea.NewProgram(view, tea.WithContext(running), tea.WithoutSignalHandler(), tea.WithInput(options.In), tea.WithOutput(options.Out))
	if _, err := program.Run(); err != nil && ctx.Err() == nil {
		return view.results, fmt.Errorf("draw on the terminal: %w", err)
	}
	return view.results, nil
}

type model struct {
	ctx    context.Context
	engine *engine.Engine
	board  *fleet.Board
	all    bool

	width, height int
	theme         theme
	loaded        bool
	problems      []string
	list          list
	// typing says that keys go to the filter.
	typing bool
	// pane is nil while it is closed, and so is dialog.
	pane   *pane
	dialog *dialog
	// notice takes the place of the keys at the foot, until the next key.
	notice  string
	results []string
}

func newModel(ctx context.Context, m *engine.Engine, options Options) *model {
	return &model{ctx: ctx, engine: m, board: fleet.NewBoard(m, options.All), all: options.All, theme: theme{colour: options.Colour}}
}

type (
	boardChanged struct{}
	clockMoved   struct{}
)

// Init implements [tea.Model].
func (m *model) Init() tea.Cmd {
	// Bubble Tea misses a change of size that comes while it starts, as one does in a new window.
	const starting = 300 * time.Millisecond
	cmds := []tea.Cmd{m.await(m.board.Ready()), clock(), tea.Tick(starting, func(time.Time) tea.Msg { return tea.RequestWindowSize() })}
	if m.theme.colour {
		cmds = append(cmds, tea.RequestBackgroundColor)
	}
	return tea.Batch(cmds...)
}

func (m *model) await(change <-chan struct{}) tea.Cmd {
	return func() tea.Msg {
		select {
		case <-change:
			return boardChanged{}
		case <-m.ctx.Done():
			return nil
		}
	}
}

// clock is the only timer that repeats. Ages are shown to the minute.
func clock() tea.Cmd {
	return tea.Tick(time.Minute/2, func(time.Time) tea.Msg { return clockMoved{} })
}

// Update implements [tea.Model].
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		m.theme.known, m.theme.dark = true, msg.IsDark()
	case boardChanged:
		cmd = m.await(m.board.Changed())
		m.show(m.board.Snapshot())
	case clockMoved:
		cmd = clock()
		m.pane.expire() // a deed need not change the report
	case tea.PasteMsg:
		if m.typing {
			m.typeIn(msg.Content)
		}
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case detail:
		m.pane.take(msg)
	case answer:
		m.hear(msg)
	}
	m.list.arrange(m.engine.Now())
	return m, tea.Batch(cmd, m.fillPane())
}

func (m *model) show(reports []*engine.Report, problems []fleet.Problem) {
	m.loaded, m.list.reports, m.problems = true, reports, nil
	for _, p := range problems {
		m.problems = append(m.problems, p.Host+": "+p.Error+"\n  in "+p.Path)
	}
	told := map[string]bool{}
	for _, r := range append([]*engine.Report{{SettingsErr: m.engine.Projects.At("").ConfigErr}}, reports...) {
		if r.SettingsErr != nil && !told[r.SettingsErr.Error()] {
			told[r.SettingsErr.Error()] = true
			m.problems = append(m.problems, "settings: "+r.SettingsErr.Error())
		}
	}
}
