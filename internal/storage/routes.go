package storage

import (
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
)

// Lesson is what refusals have shown about one way to a model.
type Lesson struct {
	// Name is the host, a space, and the provider and model.
	Name   string       `json:"name"`
	Limits gauge.Limits `json:"limits"`
	At     time.Time    `json:"at"`
	// Path is the file that holds it.
	Path string `json:"-"`
}

// Route is a host's way to a model.
type Route struct{ Host, Provider, Model string }

func (s Store) lessonFile(r Route) *Document {
	return s.Document(Routes, Key(r.Host, r.Provider, r.Model))
}

func loadLesson(file *Document, now time.Time) (Lesson, bool) {
	lesson := Lesson{Path: file.Path}
	if file.Load(&lesson) != nil || now.Sub(lesson.At).Abs() > routeLife {
		return Lesson{}, false
	}
	return lesson, true
}

// Learned gives the limits that are remembered for a route.
func (s Store) Learned(r Route, now time.Time) gauge.Limits {
	lesson, _ := loadLesson(s.lessonFile(r), now)
	return lesson.Limits
}

// Teach passes what a refusal has shown on to other sessions.
func (s Store) Teach(r Route, limits gauge.Limits, now time.Time) error {
	known := s.Learned(r, now)
	if learned := known.With(limits); learned != known {
		return s.lessonFile(r).Save(Lesson{Name: r.Host + " " + r.Provider + "/" + r.Model, Limits: learned, At: now})
	}
	return nil
}

// Lessons lists all that is remembered from refusals.
func (s Store) Lessons(now time.Time) (lessons []Lesson) {
	for _, file := range s.Documents(Routes) {
		if lesson, ok := loadLesson(file, now); ok {
			lessons = append(lessons, lesson)
		}
	}
	return lessons
}
