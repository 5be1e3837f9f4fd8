package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const hookPath = "/hooks/unguessable"

type reply struct {
	status           int
	retryAfter, body string
}

type exchange struct {
	bodies  []map[string]any
	queries []string
	pauses  []time.Duration
	err     error
}

// deliver sends text to a server that gives these replies and then accepts.
func deliver(t *testing.T, kind, text string, replies ...reply) exchange {
	t.Helper()
	var x exchange
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		x.bodies, x.queries = append(x.bodies, body), append(x.queries, r.URL.RawQuery)
		if n := len(x.bodies); n <= len(replies) {
			w.Header().Set("Retry-After", replies[n-1].retryAfter)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(replies[n-1].status)
			fmt.Fprint(w, replies[n-1].body)
		}
	}))
	defer server.Close()
	a := Alert{ID: "a1", Host: "pi", Session: "s", Channel: "cli", Level: "warning", Kind: "level", Text: text, At: time.Unix(0, 0).UTC()}
	x.err = send(t.Context(), config.Target{Kind: kind, URL: server.URL + hookPath + "?thread_id=7"}, a, func(_ context.Context, d time.Duration) error {
		x.pauses = append(x.pauses, d.Truncate(time.Second/2))
		return nil
	})
	return x
}

func TestPayloads(t *testing.T) {
	const text = "@everyone <!here> a_b & c"
	for kind, want := range map[string]map[string]any{
		"Discord": {"content": "@\u200beveryone <\u200b!here\\> a\\_b & c", "allowed_mentions": map[string]any{"parse": []any{}}, "flags": 4.0},
		"slack":   {"text": "@\u200beveryone &lt;\u200b!here&gt; a_b &amp; c", "mrkdwn": false, "unfurl_links": false, "unfurl_media": false},
		"json": {
			"version": 1.0, "id": "a1", "host": "pi", "session": "s", "channel": "cli", "level": "warning", "kind": "level",
			"text": "@\u200beveryone <\u200b!here> a_b & c", "at": "1970-01-01T00:00:00Z",
		},
	} {
		x := deliver(t, kind, text)
		if diff := cmp.Diff([]map[string]any{want}, x.bodies); x.err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", kind, x.err, diff)
		}
	}
	if got := deliver(t, "discord", text).queries[0]; got != "thread_id=7&wait=true" {
		t.Errorf("query is %q", got)
	}
}

func TestSecretsAreNotSent(t *testing.T) {
	for _, s := range redacttest.Secrets() {
		for _, kind := range []string{"discord", "slack", "json"} {
			body, err := encode(kind, Alert{Text: s.Line})
			if err != nil || strings.Contains(string(body), s.Value[len(s.Value)-8:]) {
				t.Errorf("%s to %s: %s, %v", s.Name, kind, body, err)
			}
		}
	}
}

func TestLongTextIsCut(t *testing.T) {
	for _, c := range []struct {
		kind, field, unit, end string
		limit                  int
	}{
		{"discord", "content", "😀", "😀…", 2000},
		{"discord", "content", "*", `\*…`, 2000},
		{"slack", "text", "&", "&amp;…", 4000},
	} {
		got := deliver(t, c.kind, strings.Repeat(c.unit, 5000)).bodies[0][c.field].(string)
		if n := len(utf16.Encode([]rune(got))); n > c.limit || n < c.limit-5 || !strings.HasSuffix(got, c.end) {
			t.Errorf("%s: %d units, ending %q", c.kind, n, got[len(got)-12:])
		}
	}
}

func TestRetries(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		replies []reply
		pauses  []time.Duration
		err     string
	}{
		"header":       {[]reply{{429, "30", "rate_limited"}}, []time.Duration{30 * s}, ""},
		"field":        {[]reply{{429, "", `{"retry_after": 2.5}`}}, []time.Duration{5 * s / 2}, ""},
		"recovers":     {[]reply{{status: 502}, {503, "NaN", ""}}, []time.Duration{s, 2 * s}, ""},
		"stays down":   {[]reply{{status: 500}, {status: 500}, {status: 500}, {status: 500}}, []time.Duration{s, 2 * s, 4 * s}, "status 500 Internal Server Error"},
		"long wait":    {[]reply{{429, "3600", ""}}, nil, "status 429 Too Many Requests; try again in 1h0m0s"},
		"deleted":      {[]reply{{404, "", `{"message": "Unknown Webhook", "code": 10015}`}}, nil, "refused: status 404 Unknown Webhook"},
		"archived":     {[]reply{{410, "", "channel_is_archived"}}, nil, "refused: status 410 channel_is_archived"},
		"echoes path":  {[]reply{{404, "", "Cannot POST " + hookPath}}, nil, "refused: status 404 Not Found"},
		"echoes token": {[]reply{{403, "", "bad token unguessable"}}, nil, "refused: status 403 Forbidden"},
		"redirects":    {[]reply{{status: 302}}, nil, "refused: status 302 Found"},
	} {
		x := deliver(t, "discord", "hello", c.replies...)
		got := ""
		if x.err != nil {
			got = strings.TrimPrefix(x.err.Error(), "discord alert: ")
		}
		if got != c.err || errors.Is(x.err, ErrRefused) != strings.HasPrefix(c.err, "refused") || !cmp.Equal(x.pauses, c.pauses) || len(x.bodies) != len(c.pauses)+1 {
			t.Errorf("%s: error %q after %d requests and pauses %v", name, got, len(x.bodies), x.pauses)
		}
	}
}

func TestErrorsHideTheAddress(t *testing.T) {
	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangUp.Close()
	for _, c := range []struct {
		target  config.Target
		refused bool
	}{
		{config.Target{Kind: "json", URL: hangUp.URL + hookPath}, false},
		{config.Target{Kind: "json", URL: hangUp.URL + hookPath + "%zz"}, true},
		{config.Target{Kind: "slack", URL: hookPath}, true},
		{config.Target{Kind: hangUp.URL + hookPath}, true},
		{config.Target{Kind: "command"}, true},
		{config.Target{Kind: "command", Command: []string{"no-such-program " + hookPath}}, true},
	} {
		err := send(t.Context(), c.target, Alert{Text: "hello"}, func(context.Context, time.Duration) error { return nil })
		if err == nil || errors.Is(err, ErrRefused) != c.refused || strings.Contains(err.Error(), hookPath) || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("%v: %v", c.target, err)
		}
	}
}

func TestCommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs tee, false and sleep")
	}
	path := filepath.Join(t.TempDir(), "$HOME; out")
	command := func(ctx context.Context, argv ...string) error {
		return Send(ctx, config.Target{Kind: "command", Command: argv}, Alert{Text: "$(echo hi)"})
	}
	testenv.Check(t, command(t.Context(), "tee", path))
	var got Alert
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &got) != nil || got.Text != "$(echo hi)" {
		t.Errorf("the command read %s, %v", data, err)
	}
	if err := command(t.Context(), "false"); err == nil || errors.Is(err, ErrRefused) {
		t.Errorf("a failing command gave %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := command(ctx, "sleep", "60"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a slow command gave %v", err)
	}
}

func FuzzDefuse(f *testing.F) {
	for _, seed := range []string{"@everyone @HERE", "@\u202eeveryone", "@\x00here", "<@&123> <@!4> <!subteam^S1>", "[a](https://example.com)", "@@here\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := prose.Defuse(text)
		for _, live := range []string{"@everyone", "@here", "@HERE", "<@", "<!", "](", "\u202e"} {
			if strings.Contains(got, live) {
				t.Errorf("%q became %q", text, got)
			}
		}
		if prose.Defuse(got) != got || strings.ReplaceAll(got, "\u200b", "") != strings.ReplaceAll(prose.Visible(text), "\u200b", "") {
			t.Errorf("%q became %q, then %q", text, got, prose.Defuse(got))
		}
	})
}
