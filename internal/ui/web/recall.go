package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/storage/recall"
	"github.com/ctxkeel/ctxkeel/internal/worker"
)

type found struct {
	Hits []recall.Hit `json:"hits"`
	// Indexing is there while more may turn up.
	Indexing *progress `json:"indexing,omitzero"`
	Warning  string    `json:"warning,omitzero"`
}

type progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

func (s *Server) search(w http.ResponseWriter, r *http.Request) error {
	const hits = 30
	asked := r.URL.Query()
	query := recall.Query{Text: strings.TrimSpace(asked.Get("q")), Session: asked.Get("session"), Limit: hits}
	if query.Text == "" || len(query.Text) > recall.MaxQuery {
		return refusal{http.StatusBadRequest, fmt.Sprintf("say what to search for, in q, in at most %d bytes", recall.MaxQuery)}
	}
	return s.sendHits(w, r, s.indexer.refresh(), func(index *recall.Index) ([]recall.Hit, error) { return index.Search(r.Context(), query) })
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

// indexer brings the index up to date when somebody searches, and not before. The first time can take minutes.
type indexer struct {
	wanted chan struct{}

	mu sync.Mutex
	// done is nil unless a run is under way, and closes at its end.
	done     chan struct{}
	progress progress
	ended    time.Time
	err      error
}

func (x *indexer) run(ctx context.Context, m *engine.Engine) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-x.wanted:
		}
		err := worker.IndexAll(ctx, m, func(done, total int) {
			x.mu.Lock()
			defer x.mu.Unlock()
			x.progress = progress{done, total}
		})
		x.mu.Lock()
		close(x.done)
		x.done, x.ended, x.err = nil, time.Now(), err
		x.mu.Unlock()
	}
}

// refresh starts a run if one is due, gives it a moment to finish, and says how it stands.
func (x *indexer) refresh() (state found) {
	const fresh, patience, longest = 5 * time.Second, 400 * time.Millisecond, 400
	x.mu.Lock()
	if x.done == nil && time.Since(x.ended) > fresh {
		x.done, x.progress = make(chan struct{}), progress{}
		x.wanted <- struct{}{}
	}
	done := x.done
	x.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-time.After(patience):
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.done != nil {
		state.Indexing = new(x.progress)
	} else if x.err != nil {
		state.Warning = prose.Line(redact.Text("Not everything could be searched: "+x.err.Error()), longest)
	}
	return state
}
