package monitor

import (
	"os"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/setup"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// Journal is the record of what init changed in other programs' files.
func (m *Monitor) Journal() setup.Journal { return setup.Journal{Dir: m.Store.InData("installed")} }

// Firings says when a host last called each hook that it has ever called.
func (m *Monitor) Firings(hostName string) map[string]time.Time {
	entries, _ := os.ReadDir(m.Store.InData("fired", hostName))
	firings := map[string]time.Time{}
	for _, entry := range entries {
		if event, ok := strings.CutSuffix(entry.Name(), ".last"); ok {
			firings[event] = m.Fired(hostName, event)
		}
	}
	return firings
}

// Unheard reports whether a session has gone by without any hook or check. A rescue copy that waits to be resumed has not.
func (m *Monitor) Unheard(ref host.Ref) bool {
	_, heard := m.recorded(ref.Host, ref.ID)
	return !heard && !m.unresumedCopy(ref.Path)
}

// Lesson is what refusals have shown about one way to a model.
type Lesson struct {
	// Name is the host, a space, and the provider and model.
	Name   string
	Limits session.Limits
	At     time.Time
	// Path is the file that holds it.
	Path string
}

// Lessons lists the limits that are remembered from refusals.
func (m *Monitor) Lessons() []Lesson {
	entries, _ := os.ReadDir(m.Store.InData("routes"))
	var lessons []Lesson
	for _, entry := range entries {
		var known route
		file := store.Document{Path: m.Store.InData("routes", entry.Name()), Version: 1}
		if file.Load(&known) == nil && m.Now().Sub(known.At) <= routeLife {
			lessons = append(lessons, Lesson{known.Name, known.Limits, known.At, file.Path})
		}
	}
	return lessons
}
