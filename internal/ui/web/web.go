// Package web serves the sessions' health over HTTP, to a browser or to Prometheus. It only reads.
//
// The pages are static files, which draw themselves from the JSON routes. Start at [Server.Serve].
package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/worker"
)

//go:embed static
var static embed.FS

// workLimit is how long one request may take, waiting included.
const workLimit = 30 * time.Second

// Server is one dashboard.
type Server struct {
	m      *engine.Engine
	board  *fleet.Board
	access Access

	// readers limits the requests that have a ledger or the index in memory at once.
	readers chan struct{}
	lists   *lists
	// indexing brings the index up to date when somebody searches. The first time can take minutes.
	indexing *chore
	surveys  map[string]*survey
	faults   faultCounter
}

// New returns a dashboard. It does no work.
func New(m *engine.Engine, access Access) *Server {
	const readers = 3
	s := &Server{m: m, board: fleet.NewBoard(m, false), access: access, readers: make(chan struct{}, readers)}
	s.lists, s.surveys = newLists(m, s.board), newSurveys(m)
	s.indexing = newChore(5*time.Second, 400*time.Millisecond, func(ctx context.Context, progress func(done, total int)) error {
		return worker.IndexAll(ctx, m, progress)
	})
	return s
}

// Serve answers on listener until ctx ends. Call it once.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	server := &http.Server{
		Handler:     s.guard(s.routes()),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: 5 * time.Second, WriteTimeout: workLimit + 15*time.Second, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 32 << 10,
	}
	background.Go(func() { s.board.Run(ctx) })
	for _, c := range []*chore{s.indexing, s.lists.titling, s.lists.reading} {
		background.Go(func() { c.run(ctx) })
	}
	for _, survey := range s.surveys {
		background.Go(func() { survey.run(ctx) })
	}
	background.Go(func() {
		<-ctx.Done()
		grace, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer stop()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // a slow client does not hold the exit up
		}
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, page := range []string{"/{$}", "/recall", "/report", "/session/{host}/{id}"} {
		mux.HandleFunc(page, func(w http.ResponseWriter, r *http.Request) { sendStatic(w, r, "index.html") })
	}
	mux.HandleFunc("/static/{name}", func(w http.ResponseWriter, r *http.Request) { sendStatic(w, r, r.PathValue("name")) })
	mux.HandleFunc("/healthz", s.health)
	mux.Handle("/metrics", s.loaded(s.metrics))
	mux.Handle("/api/sessions", s.loaded(s.lists.sendRecent))
	mux.Handle("/api/older", s.loaded(s.lists.sendOlder))
	mux.Handle("/api/sessions/{host}/{id}", s.loaded(s.session))
	mux.Handle("/api/report", s.loaded(s.report))
	mux.Handle("/api/recall", s.loaded(s.search))
	mux.Handle("/api/recall/{hit}", s.loaded(s.around))
	mux.HandleFunc("/", notFound)
	return mux
}

// notFound gives a browser the page, whose script says that there is no such address.
func notFound(w http.ResponseWriter, r *http.Request) {
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		fail(w, refusal{http.StatusNotFound, "no such page"})
		return
	}
	page, _ := static.ReadFile("static/index.html") // it is embedded
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusNotFound)
	_, _ = w.Write(page) // the client may have left
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	select {
	case <-s.board.Ready():
		fmt.Fprintln(w, "ok")
	default:
		http.Error(w, "reading sessions", http.StatusServiceUnavailable)
	}
}

// loaded runs handle once the sessions have been read, within workLimit, and reports its error.
func (s *Server) loaded(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), workLimit)
		defer cancel()
		var err error
		select {
		case <-s.board.Ready():
			err = handle(w, r.WithContext(ctx))
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil && ctx.Err() != nil {
			err = refusal{http.StatusServiceUnavailable, "still reading sessions; try again"}
		}
		if err != nil {
			fail(w, err)
		}
	})
}

// reading runs read when it is its turn. Nothing may be sent meanwhile, or a slow client would hold others up.
func (s *Server) reading(ctx context.Context, read func() error) error {
	select {
	case s.readers <- struct{}{}:
		defer func() { <-s.readers }()
		return read()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// refusal is an error with its HTTP status.
type refusal struct {
	status int
	reason string
}

func (r refusal) Error() string { return r.reason }

func fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": redact.Text(err.Error())}) // the client may have left
}

func etag(content []byte) string { return fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)) }

// document is a JSON answer, with the tag by which a client that has it is spared it.
type document struct {
	body []byte
	tag  string
}

func encode(value any) (document, error) {
	body, err := json.Marshal(value)
	return document{body, etag(body)}, err
}

func (d document) send(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", d.tag)
	if r.Header.Get("If-None-Match") == d.tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(d.body) // the client may have left
}

func sendStatic(w http.ResponseWriter, r *http.Request, name string) {
	content, err := static.ReadFile("static/" + name)
	if err != nil {
		notFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", etag(content))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
