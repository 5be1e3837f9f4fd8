package web_test

import (
	"os"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
)

func TestOnlyThePrintedAddressLogsIn(t *testing.T) {
	r := rig.New(t)
	s := fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	server := serve(r)
	for path, want := range map[string]string{
		"/api/sessions": "needs the token", "/api/sessions/claude-code/" + s.ID: "needs the token", "/api/recall?q=lamp": "needs the token",
		"/metrics": "ctxkeel_session_tokens{", "/": "<title>",
	} {
		if got := fetch(t, server.url+path); !strings.Contains(got, want) || strings.Contains(got, "lighthouse") {
			t.Errorf("%s, without the token: %.300s", path, got)
		}
	}
	if file, err := os.Stat(r.InHome(".local/state/ctxkeel/serve.token")); err != nil || file.Mode().Perm() != 0o600 {
		t.Errorf("the token is not private: %v, %v", file, err)
	}

	b := newBrowser(r)
	b.failuresExpected = true
	b.open(server.url, "You are not logged in")
	b.open(server.login, "lighthouse")
	b.until("!location.href.includes('token') && !document.cookie")
	server.Kill()
	serve(r, "--listen", server.listensOn())
	b.open(server.url+"/session/claude-code/"+s.ID, "lighthouse")
}

func TestATokenOfTheUsersOwn(t *testing.T) {
	r := rig.New(t)
	fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lighthouse lamp").Say("Tuned.", 90_000)
	server := serve(r, "--token-file", r.Write("token", "\ufeff"+token+"\r\n"))
	if strings.Contains(server.login, token) {
		t.Error("it was printed")
	}
	newBrowser(r).open(withToken(server.url), "lighthouse")
}

func TestRefusesToStart(t *testing.T) {
	r := rig.New(t)
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"--listen", serve(r).listensOn()}, 1, "already in use; choose another address"},
		{[]string{"--listen", ":0"}, 2, "needs a token"},
		{[]string{"--listen", "7878"}, 2, "a host and a port"},
		{[]string{"--token-file", r.Write("empty", "\n")}, 2, "16 to 1024"},
		{[]string{"--token-file", "absent"}, 1, "read the token"},
	} {
		if got := r.Run(r.Bin, append([]string{"serve"}, c.args...)...); got.Code != c.code || !strings.Contains(got.Stderr, c.want) {
			t.Errorf("%v: exit %d, %q; want %d, %q", c.args, got.Code, got.Stderr, c.code, c.want)
		}
	}
}
