package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const token = "not-a-real-token-0123"

func deployed(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(testenv.Root(t), "deploy", name)
}

func TestPromtoolAccepts(t *testing.T) {
	r := rig.New(t)
	fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lamp").Say("Tuned.", 90_000).Jam()
	metrics := fetch(t, serve(r).url+"/metrics")
	lint := r.Start(program(r, "promtool"), "check", "metrics")
	_, err := io.WriteString(lint.Stdin, metrics)
	testenv.Check(t, err)
	if got := lint.Wait(); got.Code != 0 || !strings.Contains(metrics, "ctxkeel_session_tokens{") {
		t.Errorf("%s%s\n%s", got.Stdout, got.Stderr, metrics)
	}
	r.Must(program(r, "promtool"), "check", "rules", deployed(t, "alerts.yml"))
	r.Must(program(r, "promtool"), "test", "rules", filepath.Join(testenv.Root(t), "e2e", "web", "testdata", "alerts_test.yml"))
}

func TestPrometheusFiresForAStuckSession(t *testing.T) {
	r, other := rig.New(t), rig.New(t)
	s := fleettest.Numbered(t, r.Home, r.Project, 1).Prompt("Tune the lamp").Say("Tuned.", 90_000)
	fleettest.Numbered(t, other.Home, other.Project, 2).Prompt("Paint the wall").Say("Painted.", 30_000)
	r.Env["CTXKEEL_TOKEN"], other.Env["CTXKEEL_TOKEN"] = token, token
	first, second := serve(r), serve(other)
	settings := r.Write("prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - job_name: ctxkeel
    authorization: {credentials: %s}
    static_configs: [{targets: [%q, %q]}]
`, deployed(t, "alerts.yml"), token, first.listensOn(), second.listensOn()))
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	testenv.Check(t, free.Close())
	r.Start(program(r, "prometheus"), "--config.file", settings, "--storage.tsdb.path", r.InHome("tsdb"), "--web.listen-address", free.Addr().String())
	ask := func(path string) string {
		return fetch(t, "http://"+free.Addr().String()+"/api/v1/"+path)
	}
	query := func(expression string) string { return ask("query?query=" + url.QueryEscape(expression)) }

	r.Await("both instances", func() bool { return strings.Contains(query("sum(ctxkeel_session_tokens)"), `"120000"`) })
	if alerts := ask("alerts"); strings.Contains(alerts, "firing") {
		t.Fatal("an alert for healthy sessions:", alerts)
	}
	s.Jam()
	r.Await("the alert", func() bool { return strings.Contains(ask("alerts"), "firing") })
	if alerts := ask("alerts"); strings.Count(alerts, "alertname") != 1 || !strings.Contains(alerts, "CtxkeelSessionStuck") ||
		!strings.Contains(alerts, first.url+"/session/claude-code/"+s.ID) {
		t.Error("want one alert, with the stuck session's page:", alerts)
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	testenv.Check(t, json.Unmarshal([]byte(r.Read(deployed(t, "grafana.json"))), &dashboard))
	for _, panel := range dashboard.Panels {
		expression := strings.NewReplacer("$instance", ".*", "$host", ".*").Replace(panel.Targets[0].Expr)
		r.Await("data for Grafana's "+expression, func() bool { return strings.Contains(query(expression), `"value"`) })
	}
}
