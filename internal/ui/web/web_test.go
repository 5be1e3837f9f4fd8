package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const token = "not-a-real-token-0123"

// site is a dashboard over a scratch home.
type site struct {
	*Server
	t       *testing.T
	project string
	address string
}

func newSite(t *testing.T) *site {
	t.Helper()
	env, project := hosttest.Env(t), t.TempDir()
	return &site{Server: New(engine.New(env, registry.All(env), project), Access{Token: token, Local: true}), t: t, project: project}
}

func (s *site) invent(n int, prompt string, tokens int) *fleettest.Transcript {
	return fleettest.Numbered(s.t, s.m.Env.Home, s.project, n).Prompt(prompt).Say("Done.", tokens)
}

func (s *site) start() {
	listener, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
	testenv.Check(s.t, err)
	s.address = listener.Addr().String()
	ended := make(chan error)
	go func() { ended <- s.Serve(s.t.Context(), listener) }()
	s.t.Cleanup(func() { testenv.Check(s.t, <-ended) })
	<-s.board.Ready()
}

// ask takes headers as names and values in turn.
func (s *site) ask(method, target string, headers ...string) *httptest.ResponseRecorder {
	if strings.HasPrefix(target, "/") {
		target = "http://localhost:7878" + target
	}
	request, response := httptest.NewRequestWithContext(s.t.Context(), method, target, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	s.guard(s.routes()).ServeHTTP(response, request)
	return response
}

// await gives a route's body once that holds all of want.
func (s *site) await(path string, want ...string) string {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		body := s.ask(http.MethodGet, path).Body.String()
		missing := ""
		for _, text := range want {
			if !strings.Contains(body, text) {
				missing = text
			}
		}
		if missing == "" {
			return body
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%s lacks %q:\n%.3000s", path, missing, body)
		}
	}
}

func (s *site) titles(path string, want ...string) {
	s.t.Helper()
	var listed struct{ Sessions []struct{ Title string } }
	testenv.Check(s.t, json.Unmarshal([]byte(s.await(path, want...)), &listed))
	var got []string
	for _, row := range listed.Sessions {
		got = append(got, row.Title)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

func page(s *fleettest.Transcript) string { return "/api/sessions/claude-code/" + s.ID }

func TestListsWorstFirst(t *testing.T) {
	s := newSite(t)
	s.invent(1, "the stuck one", 30_000).Jam()
	s.invent(2, "the full one", 172_000)
	s.invent(3, "the quiet one", 40_000)
	old := s.invent(4, "the old one", 50_000).Age(48 * time.Hour)
	s.start()
	s.titles("/api/sessions", "the stuck one", "the full one", "the quiet one")
	s.titles("/api/older", "the old one")
	s.await(page(old), `"tokens":50000`, `"handoff":"#`)
}

func TestAnEarlierRuleIsPartOfTheWork(t *testing.T) {
	s := newSite(t)
	lamp := s.invent(1, "Tune the lighthouse lamp. Never touch the lens.", 30_000).Use("Read", "lamp.go", 900).Say("The lamp is tuned, and all 12 tests pass.", 31_000)
	lamp.Prompt("Now replace the foghorn's timer").Use("Read", "horn.go", 900).Say("Should the horn also sound at noon?", 40_000)
	s.start()
	s.await(page(lamp), `"kind":"instruction","status":"live","text":"Never touch the lens."`)
}

func TestPollsAreSparedUntilAChange(t *testing.T) {
	s := newSite(t)
	live := s.invent(1, "Tune the lamp", 30_000)
	s.start()
	s.await("/api/sessions", "Tune the lamp")
	for i, path := range []string{"/api/sessions", page(live)} {
		tag := func() string { return s.ask(http.MethodGet, path).Header().Get("ETag") }
		spared := func(tag string) bool {
			return s.ask(http.MethodGet, path, "If-None-Match", tag).Code == http.StatusNotModified
		}
		before := tag()
		if !spared(before) && !spared(tag()) { // a page's tag also moves with the clock
			t.Errorf("%s was sent again unchanged", path)
		}
		live.Prompt("More").Say("Done.", 41_000+i)
		if s.await("/api/sessions", fmt.Sprint(41_000+i)); spared(before) {
			t.Errorf("%s hid a change", path)
		}
	}
}

func TestOneBadSessionLeavesTheRest(t *testing.T) {
	s := newSite(t)
	s.invent(1, "the good one", 30_000)
	gone, torn := s.invent(2, "the vanishing one", 30_000), s.invent(3, "the torn one", 40_000)
	content, err := os.ReadFile(torn.Path)
	testenv.Check(s.t, errors.Join(err, os.WriteFile(torn.Path, append(content, "{\"type\":\x00\n"...), 0o600)))
	s.start()
	s.await(page(torn), `"damaged":1`)
	testenv.Check(s.t, os.Remove(gone.Path))
	s.await(page(gone), "no such session")
	s.await("/metrics", `ctxkeel_sessions{host="claude-code",level="ok"} 2`)
	s.titles("/api/sessions", "the torn one", "the good one")
}

func TestNoRouteTakesAPath(t *testing.T) {
	s := newSite(t)
	listed, elsewhere := s.invent(1, "listed", 30_000), fleettest.Numbered(t, t.TempDir(), s.project, 2).Prompt("elsewhere").Say("Done.", 30_000)
	s.start()
	for _, path := range []string{
		"/api/sessions/claude-code/" + url.PathEscape(elsewhere.Path), "/api/sessions/claude-code/" + url.PathEscape(listed.Path),
		"/api/sessions/claude-code/current", "/api/sessions/codex/" + listed.ID, "/static/..%2Fweb.go", "/static/", "/api/recall/x",
	} {
		if got := s.ask(http.MethodGet, path); got.Code != http.StatusNotFound {
			t.Errorf("%s: %d %.200s", path, got.Code, got.Body)
		}
	}
}

func TestSecretsAreRedacted(t *testing.T) {
	s := newSite(t)
	secrets := redacttest.Secrets()
	var paths []string
	for n, secret := range secrets[:12] {
		leaky := s.invent(n, "Deploy with "+secret.Line, 30_000)
		for range 6 { // a loop, whose evidence quotes the command
			leaky.Use("Bash", secret.Line, 100)
		}
		paths = append(paths, page(leaky))
	}
	s.start()
	shown := []string{s.await("/api/sessions", "Deploy with"), s.await("/api/recall?q=deploy", "Deploy with"), s.await("/metrics")}
	for _, path := range paths {
		shown = append(shown, s.await(path, "Deploy with", "REDACTED"))
	}
	for _, secret := range secrets {
		if strings.Contains(strings.Join(shown, ""), secret.Value) {
			t.Errorf("%s is shown", secret.Name)
		}
	}
}

func TestRecall(t *testing.T) {
	s := newSite(t)
	first := s.invent(1, "The staging port is 8443", 30_000).Compact("Nothing.")
	s.invent(2, "The ferry leaves the port at nine", 30_000).Age(48 * time.Hour)
	testenv.Check(s.t, os.Mkdir(filepath.Join(s.project, "memory"), 0o700))
	testenv.Check(s.t, os.WriteFile(filepath.Join(s.project, "memory", "durable-state.md"), []byte("# Notes\n\nThe port wine is in the cellar.\n"), 0o600))
	s.start()
	s.await("/api/recall?q=port", "8443", "ferry", "cellar")
	var only found
	testenv.Check(s.t, json.Unmarshal([]byte(s.await("/api/recall?q=port&session="+first.ID, "8443")), &only))
	if len(only.Hits) != 1 {
		t.Fatalf("one session's hits: %+v", only.Hits)
	}
	s.await(fmt.Sprint("/api/recall/", only.Hits[0].ID), "8443", "Done.")
	s.await("/api/recall?q=+", "say what to search for")
	s.await("/api/recall?q="+strings.Repeat("a", 5000), "at most")
}

func TestGuard(t *testing.T) {
	s := newSite(t)
	s.start()
	const private, given = true, false
	bearer := []string{"Authorization", "bearer " + token}
	for _, c := range []struct {
		local          bool
		method, target string
		headers        []string
		want           int
	}{
		{private, "GET", "http://127.0.0.1:7878/", nil, 200},
		{private, "GET", "http://[::1]:7878/metrics", nil, 200},
		{private, "GET", "/healthz", nil, 200},
		{private, "HEAD", "http://LocalHost/static/app.js", nil, 200},
		{private, "GET", "/api/sessions", nil, 401},
		{private, "GET", "/api/older", nil, 401},
		{private, "GET", "/api/recall?q=a", nil, 401},
		{private, "GET", "/api/sessions/claude-code/1", []string{"Authorization", "Bearer " + token + "4"}, 401},
		{private, "GET", "/api/sessions", bearer, 200},
		{private, "GET", "http://localhost.example:7878/metrics", nil, 403},
		{private, "GET", "http://127.0.0.1.example/healthz", nil, 403},
		{private, "POST", "/api/sessions", bearer, 405},
		{private, "GET", "/api/recall?q=a", append([]string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "no-cors"}, bearer...), 403},
		{private, "GET", "/", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"}, 200},
		{given, "GET", "/", nil, 401},
		{given, "GET", "/metrics", []string{"Authorization", "Bearer " + token + "4"}, 401},
		{given, "GET", "/api/sessions?token=" + token, nil, 401},
		{given, "GET", "http://box.example/metrics", bearer, 200},
		{given, "GET", "/", []string{"Authorization", "Basic bWU6bm90LWEtcmVhbC10b2tlbi0wMTIz"}, 200},
		{given, "GET", "http://box.example/healthz", nil, 200},
	} {
		s.access.Local = c.local
		got := s.ask(c.method, c.target, append([]string{"Authorization", ""}, c.headers...)...)
		if got.Code != c.want || !strings.HasPrefix(got.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v: %d %v", c, got.Code, got.Header())
		}
	}
}

func TestSlowAndOversizedClients(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start()
	send := func(text string) net.Conn {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.address)
		testenv.Check(s.t, err)
		context.AfterFunc(t.Context(), func() { _ = conn.Close() })
		testenv.Check(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"+text)
		testenv.Check(s.t, err)
		return conn
	}
	slow := send("")
	for rest, want := range map[string]string{
		"\r\n": " 200 ", "Content-Length: 1\r\n\r\nx": " 413 ", "Cookie: " + strings.Repeat("a", 40_000) + "\r\n\r\n": " 431 ",
	} {
		if answer, _ := io.ReadAll(send(rest)); !strings.Contains(string(answer), want) {
			t.Errorf("%.20q: %.40q, want%s", rest, answer, want)
		}
	}
	if _, err := io.ReadAll(slow); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a request that never ended was kept open")
	}
}
