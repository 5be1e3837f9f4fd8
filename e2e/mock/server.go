// Package mock is a model provider on loopback, for driving real hosts in tests.
//
// It counts tokens and bytes, refuses what a real provider would in that
// provider's words, and logs every request. What the model says comes from
// [Server.Queue] and [Server.Script]; left alone, it answers "ok" and writes
// summaries that keep nothing.
package mock

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// emptySummary is the default answer to a summary request. Hosts retry one
// with no text at all.
const emptySummary = "(empty)"

// A Reply is what the model says.
type Reply struct {
	Text  string
	Calls []Call // run in parallel
	// Tokens is the input usage to report, if above the request's own. It
	// brings a host near its window without sending that much.
	Tokens int
	Error  *Refusal
}

// Use is a reply that calls one tool.
func Use(tool string, input any) Reply { return Reply{Calls: []Call{{Name: tool, Input: input}}} }

// At makes the reply report a context of so many tokens.
func (r Reply) At(tokens int) Reply {
	r.Tokens = tokens
	return r
}

// OutputTokens is the output usage to report.
func (r Reply) OutputTokens() int {
	size := len(r.Text)
	for _, call := range r.Calls {
		size += len(call.Name) + len(encode(call.Input))
	}
	return size/BytesPerToken + 1
}

// A Protocol is one provider's wire format.
type Protocol interface {
	// Serves reports whether a POST to path is this protocol's.
	Serves(path string) bool
	// Decode reads Path, Header and Body, and sets the protocol's fields.
	Decode(r *Request) error
	// Answer writes r.Reply, or r.Tokens if r.CountOnly.
	Answer(w http.ResponseWriter, r Request)
	// Word gives the provider's status, message and body for a refusal.
	Word(refusal Refusal) (status int, message string, body any)
}

// A Server is a running mock. Its methods are safe for concurrent use.
type Server struct {
	URL string // without a version or a trailing slash

	t         testing.TB
	protocols []Protocol

	mu     sync.Mutex
	limits Limits
	queue  []Reply
	script func(Request) Reply
	log    Log
}

// New starts a server that speaks the given protocols, or Anthropic's if none
// is given. It stops with the test, and prints its log if the test failed.
func New(t testing.TB, protocols ...Protocol) *Server {
	if len(protocols) == 0 {
		protocols = []Protocol{Anthropic{}}
	}
	s := &Server{t: t, protocols: protocols, limits: DefaultLimits()}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = server.URL
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		if t.Failed() {
			t.Logf("the model's requests:\n%v", s.Requests())
		}
	})
	return s
}

// Queue lines up replies for the next accepted Main requests, ahead of the script.
func (s *Server) Queue(replies ...Reply) { s.locked(func() { s.queue = append(s.queue, replies...) }) }

// Script answers every accepted request that the queue does not. A reply
// with no text, calls or error gets the default text. Calls may overlap.
func (s *Server) Script(script func(Request) Reply) { s.locked(func() { s.script = script }) }

// Limit changes the limits, which start as [DefaultLimits].
func (s *Server) Limit(change func(*Limits)) { s.locked(func() { change(&s.limits) }) }

// Requests returns the log so far.
func (s *Server) Requests() (log Log) {
	s.locked(func() { log = slices.Clone(s.log) })
	return log
}

// During returns the requests that arrive while act runs.
func (s *Server) During(act func()) Log {
	before := len(s.Requests())
	act()
	return s.Requests()[before:]
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Server) serve(w http.ResponseWriter, in *http.Request) {
	at := slices.IndexFunc(s.protocols, func(p Protocol) bool { return p.Serves(in.URL.Path) })
	if at < 0 || in.Method != http.MethodPost {
		http.NotFound(w, in)
		return
	}
	protocol := s.protocols[at]
	body, err := io.ReadAll(in.Body)
	if err != nil {
		return // the host hung up
	}
	r := Request{Path: in.URL.Path, Header: in.Header, Body: body}
	if err := protocol.Decode(&r); err != nil {
		s.t.Errorf("mock: decode %s: %v", r.Path, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.measure()
	if r.CountOnly {
		protocol.Answer(w, r)
		return
	}

	s.decide(&r)
	var refusal any
	r.Status = http.StatusOK
	if r.Reply.Error != nil {
		r.Status, r.Refusal, refusal = protocol.Word(*r.Reply.Error)
	}
	// Logged before it is answered, so that a test which saw the answer sees the entry.
	s.locked(func() { s.log[r.Number-1] = r })
	if r.Refused() {
		WriteJSON(w, r.Status, refusal)
		return
	}
	protocol.Answer(w, r)
}

// decide gives the request its place in the log and its reply.
func (s *Server) decide(r *Request) {
	var script func(Request) Reply
	s.locked(func() {
		r.Number = len(s.log) + 1
		s.log = append(s.log, *r)
		switch r.Reply.Error = s.limits.check(*r); {
		case r.Reply.Error != nil:
		case r.Kind == Main && len(s.queue) > 0:
			r.Reply, s.queue = s.queue[0], s.queue[1:]
		default:
			script = s.script
		}
	})
	if script != nil {
		r.Reply = script(*r)
	}

	reply := &r.Reply
	reply.Tokens = max(reply.Tokens, r.Tokens)
	reply.Calls = slices.Clone(reply.Calls)
	for i := range reply.Calls {
		call := &reply.Calls[i]
		if call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", r.Number, i)
		}
		if call.Input == nil {
			call.Input = struct{}{}
		}
	}
	if reply.Text == "" && len(reply.Calls) == 0 {
		reply.Text = "ok"
		if r.Kind == Summary {
			reply.Text = emptySummary
		}
	}
}

// String lists the requests, one a line.
func (l Log) String() string {
	var b strings.Builder
	for _, r := range l {
		fmt.Fprintf(&b, "%3d %-9s %d tokens=%d reported=%d bytes=%d images=%d results=%d calls=%d %q %s\n",
			r.Number, r.Kind, r.Status, r.Tokens, r.Reply.Tokens, r.Bytes, len(r.Images), len(r.Results),
			len(r.Reply.Calls), r.LastUser[max(0, len(r.LastUser)-60):], r.Refusal)
	}
	return b.String()
}

// WriteJSON sends a whole JSON answer.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(body))
}

// writeEvent sends one server-sent event. The name may be empty.
func writeEvent(w http.ResponseWriter, name string, data any) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", encode(data))
}

// encode leaves <, > and & as they are, so that tests can search the result.
func encode(value any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

type object = map[string]any

// typedEvents gives a writeEvent for the protocols whose events repeat their name as their type.
func typedEvents(w http.ResponseWriter) func(name string, event object) {
	return func(name string, event object) {
		event["type"] = name
		writeEvent(w, name, event)
	}
}

// asList gives the list of one text block that a JSON string stands for, and any other content as it is.
func asList(content []byte) []byte {
	if content[0] != '"' {
		return content
	}
	return fmt.Appendf(nil, `[{"type":"text","text":%s}]`, content)
}
