package web

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/storage/recall"
	"github.com/ctxkeel/ctxkeel/internal/worker"
)

type found struct {
	Hits []recall.Hit `json:"hits"`
	// Indexing is there while more may turn up.
	Indexing *progress `json:"indexing,omitzero"`
	Warning  string    `json:"warning,omitzero"`
}

func (s *Server) search(w http.ResponseWriter, r *http.Request) error {
	const hits, longestWarning = 30, 400
	asked := r.URL.Query()
	query := recall.Query{Text: strings.TrimSpace(asked.Get("q")), Session: asked.Get("session"), Limit: hits}
	if query.Text == "" || len(query.Text) > recall.MaxQuery {
		return refusal{http.StatusBadRequest, fmt.Sprintf("say what to search for, in q, in at most %d bytes", recall.MaxQuery)}
	}
	var answer found
	var err error
	if answer.Indexing, err = s.indexing.refresh(); err != nil {
		answer.Warning = prose.Line(redact.Text("Not everything could be searched: "+err.Error()), longestWarning)
	}
	return s.sendHits(w, r, answer, func(index *recall.Index) ([]recall.Hit, error) { return index.Search(r.Context(), query) })
}

func (s *Server) around(w http.ResponseWriter, r *http.Request) error {
	const eitherSide = 2
	id, _ := strconv.ParseInt(r.PathValue("hit"), 10, 64) // no hit has the id 0
	err := s.sendHits(w, r, found{}, func(index *recall.Index) ([]recall.Hit, error) {
		return index.Around(r.Context(), id, recall.Query{}, eitherSide)
	})
	if errors.Is(err, recall.ErrNoHit) {
		return refusal{http.StatusNotFound, err.Error()}
	}
	return err
}

func (s *Server) sendHits(w http.ResponseWriter, r *http.Request, answer found, ask func(*recall.Index) ([]recall.Hit, error)) error {
	err := s.reading(r.Context(), func() error {
		index, err := worker.OpenIndex(s.m)
		if err != nil {
			return err
		}
		defer index.Close()
		hits, err := ask(index)
		answer.Hits = append([]recall.Hit{}, hits...)
		return err
	})
	if err != nil {
		return err
	}
	encoded, err := encode(answer)
	if err == nil {
		encoded.send(w, r)
	}
	return err
}
