package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func load(t testing.TB, user, project string, trusted bool) (*config.Config, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"config.toml": user, config.ProjectFile: project} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return config.Load(config.Sources{User: filepath.Join(dir, "config.toml"), Project: dir, Trusted: trusted, Hosts: []string{"codex", "pi"}})
}

const sample = `mode = "strict"
window = "300K"
request_limit = "8 MB"

[hosts.codex]
window = 250_000

[models."gpt-5.*"]
window = "272,000"

[profiles.telegram]
warning = "50%"
critical = 0.7
emergency = 180000
block_images = "critical"
check_every = "10m"

[channels]
slack = "discord"

[summary]
lockdown = "full"

[[alerts]]
kind = "discord"
url = "https://example.com/hook/a-credential"
`

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"clean": sample, "CRLF and a BOM": "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"letter case": strings.NewReplacer(`mode = "strict"`, `Mode = " Strict"`, "8 MB", "8mb").Replace(sample),
	} {
		c, err := load(t, text, "", false)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		windows := [3]int{c.Route("pi", "m").Window, c.Route("codex", "m").Window, c.Route("codex", "gpt-5.5").Window}
		if c.Mode != policy.Strict || windows != [3]int{300_000, 250_000, 272_000} || c.Route("codex", "m").Limits.Bytes != 8_000_000 {
			t.Errorf("%s: mode %s, windows %v", name, c.Mode, windows)
		}
		want := policy.Profile{
			Name: "telegram", Levels: [4]policy.Threshold{{Share: 0.5}, {Share: 0.7}, {Tokens: 180_000}, {Share: 0.975}},
			BlockImages: policy.Threshold{Level: policy.Critical}, CheckEvery: 10 * time.Minute,
		}
		if got := c.Profile("telegram"); got != want || c.Profile("slack").Name != "discord" || c.Profile("web").Name != "standard" {
			t.Errorf("%s: got %+v", name, got)
		}
		if c.Strategy("lockdown") != "full" || c.Strategy("warning") != "summary" || len(c.Alerts) != 1 {
			t.Errorf("%s: strategies or alerts are wrong", name)
		}
	}
}

func TestValuesNameTheirSource(t *testing.T) {
	c, _ := load(t, sample, "\nwindow = 100000\n", true)
	sources := map[string]string{}
	for _, value := range c.Values() {
		if sources[value.Key] = filepath.Base(value.Source); strings.Contains(fmt.Sprint(value.Value), "a-credential") {
			t.Errorf("%s shows a webhook's address", value.Key)
		}
	}
	for key, want := range map[string]string{"mode": "config.toml:1", "window": ".ctxkeel.toml:2", "hosts.codex.window": "config.toml:6", "git": "default"} {
		if sources[key] != want {
			t.Errorf("%s comes from %q, want %q", key, sources[key], want)
		}
	}
}

func TestAWrongSettingIsNamedAndSkipped(t *testing.T) {
	for text, want := range map[string]string{
		`mode = "stricter"`:                    `config.toml:2: mode must be one of observe, protect, strict, not "stricter"`,
		`windw = 5`:                            "config.toml:2: windw is not a setting; here there are mode, git",
		`window = "1,5M"`:                      "config.toml:2: window must be a whole number",
		"[zones]\nred = -1":                    "config.toml:3: zones.red must be a whole number from 1",
		"[profiles.discord]\nwarning = 60":     `config.toml:3: profiles.discord.warning must be a share such as "60%"`,
		"[profiles.discord]\nwarning = 0.8":    "starts warning at 80%, above critical at 75%",
		"[hosts.clod]\nwindow = 9000":          "names no host; there are codex, pi",
		"[channels]\nweb = \"fast\"":           "names no profile; there are discord, standard",
		"[signals]\noff = [\"loops\"]":         "must be one of",
		"[[alerts]]\nkind = \"slack\"":         "config.toml:2: alerts url must be an http or https address",
		"[summary]\ncommand = \"llm --short\"": "must be a program and its arguments",
	} {
		c, err := load(t, "git = \"off\"\n"+text, "", false)
		if err == nil || !strings.Contains(err.Error(), want) || c.Git != config.GitOff {
			t.Errorf("%q: git is %s, and the error is %v", text, c.Git, err)
		}
	}
	if c, err := load(t, "\nmode = strict", "", false); err == nil || !strings.Contains(err.Error(), "config.toml:2:") || c.Mode != policy.Protect {
		t.Errorf("bad syntax gave %v", err)
	}
}

func TestAProjectCannotReachOut(t *testing.T) {
	for _, text := range []string{
		`git = "push"`, `summary.command = ["sh"]`, `queue.mcp = ["sh"]`, `sentinel.postgres = "db:5432"`,
		`rules_files = ["../../.ssh/id"]`, `rules_files = "/etc/passwd"`, `rules_files = "~/x"`, "[[alerts]]\nkind = \"json\"\nurl = \"https://example.com\"",
	} {
		c, err := load(t, "", text, true)
		if err == nil || !strings.Contains(err.Error(), "arrive with a clone") || c.Git == config.GitPush || len(c.SummaryCommand)+len(c.RulesFiles)+len(c.Alerts) > 0 {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestBlockingSettingsWaitForTrust(t *testing.T) {
	const project = "mode = \"strict\"\nrequest_limit = 20000\nwindow = 5000"
	c, err := load(t, "", project, false)
	if route := c.Route("pi", ""); err != nil || c.Mode != policy.Protect || route.Limits.Bytes != 0 || route.Window != 5000 || !c.Advisory || len(c.Ignored) != 2 {
		t.Errorf("untrusted: %+v, %v", c, err)
	}
	if c, _ = load(t, "", project, true); c.Mode != policy.Strict || c.Advisory || c.Route("pi", "").Limits.Bytes != 20000 {
		t.Errorf("trusted: %+v", c)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample)
	f.Add("a.b.c.d = [[1], {x = 2}]")
	f.Fuzz(func(t *testing.T, text string) {
		if c, _ := load(t, text, text, false); len(c.Values()) == 0 || c.Profile("web").Name == "" {
			t.Error("no usable settings")
		}
	})
}
