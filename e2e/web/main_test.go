// Package web_test runs `ctxkeel serve` against its real clients. Chromium and Prometheus are found on PATH.
package web_test

import (
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMain(m *testing.M) { rig.Main(m) }

// server is a running dashboard.
type server struct {
	*rig.Process
	// login is the address that it printed, and url its root, without the last slash.
	login, url string
}

// serve starts the dashboard, on a free port unless args name one.
func serve(r *rig.Rig, args ...string) server {
	r.T.Helper()
	p := r.Start(r.Bin, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	r.Await("the URL", func() bool { return strings.HasSuffix(p.Stdout(), "\n") || p.Exited() })
	if p.Exited() {
		r.T.Fatal("serve ended:", p.Stderr())
	}
	login := strings.TrimSpace(p.Stdout())
	return server{p, login, login[:strings.LastIndex(login, "/")]}
}

func (s server) listensOn() string { return strings.TrimPrefix(s.url, "http://") }

// visit starts the dashboard, and a browser that is logged in to it.
func visit(r *rig.Rig) (server, *browser) {
	r.T.Helper()
	s, b := serve(r), newBrowser(r)
	b.open(s.login, "Live")
	return s, b
}

// withToken makes an address carry the token that a test gave the server.
func withToken(url string) string { return strings.Replace(url, "//", "//me:"+token+"@", 1) }

func program(r *rig.Rig, name string) string {
	r.T.Helper()
	path, err := exec.LookPath(name)
	testenv.Check(r.T, err)
	return path
}

// fetch gives "" if nothing answers.
func fetch(tb testing.TB, url string) string {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, url, nil)
	testenv.Check(tb, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	testenv.Check(tb, err)
	return string(content)
}
