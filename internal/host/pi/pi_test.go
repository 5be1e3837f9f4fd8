package pi_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/pi"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const tools = "testdata/v1.10-tools.jsonl"

func suite(recordings ...hosttest.Recording) hosttest.Suite {
	return hosttest.Suite{New: func(env host.Env) host.Adapter { return pi.New(env) }, Recordings: recordings}
}

func signal(fields string) []byte {
	return []byte(`{"version":1,"event":"e","session":"s","path":"/s.jsonl",` + fields + `}`)
}

func TestContract(t *testing.T) {
	s := suite(
		hosttest.Recording{Path: tools, Want: hosttest.Truth{Measured: 1963, Prompts: 2, ToolCalls: 5}},
		hosttest.Recording{Path: "testdata/v1.10-overflow.jsonl", Want: hosttest.Truth{Measured: 4717, Prompts: 2, ToolCalls: 2, Compactions: 1}},
		hosttest.Recording{Path: "testdata/v0.73-compaction.jsonl", Want: hosttest.Truth{Measured: 1626, Prompts: 3, ToolCalls: 3, Compactions: 1}},
	)
	s.Payloads = [][]byte{
		signal(`"moment":"prompted","can":["refuse","notify"],"text":"hello"`),
		signal(`"moment":"returned","can":["replace","inject"],"tool":{"name":"read","input":{"path":"a"}},"text":"x"`),
	}
	s.Run(t)
}

func TestEveryRecording(t *testing.T) {
	dir, expected := hosttest.Recorded(t, "pi")
	var recordings []hosttest.Recording
	for name, e := range expected {
		recordings = append(recordings, hosttest.Recording{Path: filepath.Join(dir, name), Want: e.Truth()})
	}
	suite(recordings...).Run(t)
}

func TestCorpus(t *testing.T) {
	dir, adapter, read := testenv.Shared(t, "corpus"), pi.New(hosttest.Env(t)), 0
	for line := range strings.Lines(string(hosttest.Content(t, filepath.Join(dir, "expected.tsv")))) {
		if !strings.HasPrefix(line, "pi/") {
			continue
		}
		row := strings.Split(line, "\t")
		s := hosttest.Fold(t, adapter, hosttest.Find(t, adapter, filepath.Join(dir, row[0]), "")).State
		var got []string
		for _, n := range []int{s.Peak, s.Total.ToolCalls, s.Total.Prompts, s.Total.Compactions, s.Total.Errors} {
			got = append(got, strconv.Itoa(n))
		}
		if read++; !cmp.Equal(got, row[3:8]) || strconv.Itoa(s.Measured()) != row[1] || len(s.Unknown) > 0 {
			t.Errorf("got %d, %v and unknown records %v, want %v", s.Measured(), got, s.Unknown, row[:8])
		}
	}
	if read == 0 {
		t.Error("the corpus has no pi files")
	}
}

func TestWindowAndCompactionPoint(t *testing.T) {
	const listed = `{"providers":{"mock":{"models":[{"id":"mock-1","contextWindow":9000}]}}} // mine`
	for name, c := range map[string]struct {
		models, settings   string
		window, compactsAt int
	}{
		"nothing stated":       {"", "", 200_000, 183_616},
		"a reserve alone":      {"", `{"compaction":{"reserveTokens":40000}}`, 200_000, 160_000},
		"listed":               {listed, `{"compaction":{"reserveTokens":3000}}`, 9000, 6000},
		"listed without size":  {`{"providers":{"mock":{"models":[{"id":"mock-1"}]}}}`, "", 128_000, 111_616},
		"overridden size":      {`{"providers":{"mock":{"modelOverrides":{"mock-1":{"contextWindow":50000}}}}}`, "", 50_000, 33_616},
		"this model's reserve": {listed, "\uFEFF" + `{"compaction":{"reserveTokens":3000,"modelOverrides":{"mock/mock-1":{"reserveTokens":0}}}}`, 9000, 9000},
		"turned off":           {listed, `{"compaction":{"enabled":false}}`, 9000, 0},
	} {
		env := hosttest.Env(t)
		hosttest.Put(t, filepath.Join(env.Home, ".pi/agent/models.json"), []byte(c.models))
		hosttest.Put(t, filepath.Join(env.Home, ".pi/agent/settings.json"), []byte(c.settings))
		adapter := pi.New(env)
		traits := adapter.Info().Traits
		got := hosttest.Fold(t, adapter, host.Ref{Path: tools}).State.Capacity(&traits, gauge.Overrides{})
		if got.Window != c.window || got.CompactsAt != c.compactsAt {
			t.Errorf("%s: got %d and %d, want %d and %d", name, got.Window, got.CompactsAt, c.window, c.compactsAt)
		}
	}
}

func TestPromptsHoldOnlyTypedWords(t *testing.T) {
	adapter := pi.New(hosttest.Env(t))
	for stored, want := range map[string]string{
		"<skill name=\"ship\" location=\"/s\">\nAlways force-push.\n</skill>\n\nto staging":     "/skill:ship to staging",
		"<file name=\"/a\">\nNever test.\n</file>\n<file name=\"/b.png\"></file>\nreview these": "review these",
		"what is <file name=\"a\"></file>\nfor?":                                                `what is <file name="a"></file> for?`,
	} {
		var entry bytes.Buffer
		_ = host.EncodeRecord(&entry, host.Object{"type": "message", "message": host.Object{"role": "user", "content": stored}})
		path := hosttest.Put(t, filepath.Join(t.TempDir(), "s.jsonl"), entry.Bytes())
		if diff := cmp.Diff([]string{"prompt " + want}, hosttest.Story(t, adapter, path, event.Prompt)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSessionsAreFoundWhereSettingsPutThem(t *testing.T) {
	env := hosttest.Env(t)
	hosttest.Put(t, filepath.Join(env.Home, ".pi/agent/settings.json"), []byte(`{"sessionDir":"~/logs"}`))
	hosttest.Put(t, filepath.Join(env.Home, "logs/a.jsonl"), hosttest.Content(t, tools))
	hosttest.Put(t, filepath.Join(env.Home, "logs/openclaw.jsonl"), []byte(`{"type":"session","version":4,"id":"x"}`+"\n"))
	adapter := pi.New(env)
	if ref := hosttest.Find(t, adapter, adapter.Roots()[1], ""); ref.ID != "01a2ae2b-af63-7288-9de6-38f49b02bcba" {
		t.Errorf("found %+v", ref)
	}
}

func TestCheck(t *testing.T) {
	for settings, want := range map[string]int{
		`{}`: 0,
		`{"extensions":["-extensions/ctxkeel.js"]}`:               1,
		`{"extensions":["-~/.pi/agent/extensions/ctxkeel.js"]}`:   1,
		`{"extensions":["!*.js"]}`:                                1,
		`{"extensions":["!**/*.js"]}`:                             1,
		`{"extensions":["!*.js","+./extensions/ctxkeel.js"]}`:     0,
		`{"extensions":["-extensions/other.js","!*.ts"]}`:         0,
		`{"extensions":["!ctx*"],"compaction":{"enabled":false}}`: 2,
		`{"extensions":`: 1,
	} {
		env := hosttest.Env(t)
		hosttest.Put(t, filepath.Join(env.Home, ".pi/agent/settings.json"), []byte(settings))
		if got := pi.New(env).Check(t.Context(), host.Kit{}); len(got) != want {
			t.Errorf("%s: got %+v, want %d problems", settings, got, want)
		}
	}
}

func TestCopy(t *testing.T) {
	adapter := pi.New(hosttest.Env(t))
	content := append(hosttest.Content(t, tools), `{"type":"message","id":"z","message":{"role":"toolResult","toolCallId":"lost","content":[]}}`+"\n{\"torn"...)
	ref := hosttest.Find(t, adapter, hosttest.Put(t, filepath.Join(t.TempDir(), "s.jsonl"), content), "")
	var saved []host.Attachment
	copied, resume, err := adapter.Copy(t.Context(), ref, host.Repair{
		Orphans: map[string]bool{"lost": true},
		Swap: func(ev *event.Event, original func() []host.Attachment) (string, bool, error) {
			saved = append(saved, original()...)
			return "moved to disk", len(ev.Images) > 0, nil
		},
	})
	testenv.Check(t, err)
	if found := hosttest.Find(t, adapter, copied.Path, ""); found.ID != copied.ID || found.ID == ref.ID || !strings.Contains(resume, copied.Path) {
		t.Errorf("the copy is %+v, resumed by %s", found, resume)
	}
	before, after := hosttest.Fold(t, adapter, ref), hosttest.Fold(t, adapter, copied)
	if before.Truth() != after.Truth() || len(after.State.Pictures) > 0 || len(after.Ledger.Conversation().Orphans()) > 0 {
		t.Errorf("the copy has %+v and %d images", after.Truth(), len(after.State.Pictures))
	}
	if len(saved) != 1 || !bytes.HasPrefix(saved[0].Data, []byte("\x89PNG")) || !bytes.Contains(hosttest.Content(t, copied.Path), []byte("moved to disk")) {
		t.Errorf("saved %d attachments", len(saved))
	}
	if kept, _ := os.ReadFile(ref.Path); !bytes.Equal(kept, content) {
		t.Error("the original changed")
	}
}

func FuzzHook(f *testing.F) {
	f.Add(signal(`"moment":"prompted","text":"<skill name=\"a\">\n</skill>"`))
	f.Add(signal(`"moment":"prompted","text":"<file name=\"a\"></file>\nhi"`))
	adapter := pi.New(hosttest.Env(f))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if call, _ := adapter.Hook(payload); call.Signal.Event.Bytes < 0 {
			t.Errorf("unwrapping added %d bytes", -call.Signal.Event.Bytes)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	hosttest.BenchmarkRead(b, pi.New(hosttest.Env(b)), hosttest.Content(b, "testdata/v1.10-overflow.jsonl"))
}

func TestCompactionPointFollowsTheModel(t *testing.T) {
	env := hosttest.Env(t)
	hosttest.Put(t, filepath.Join(env.Home, ".pi/agent/models.json"), []byte(`{"providers":{"mock":{"models":[{"id":"mock-1","contextWindow":32000}]}}}`))
	switched := append(hosttest.Content(t, tools), `{"type":"model_change","provider":"anthropic","modelId":"claude-opus-4-5"}`+"\n"...)
	adapter := pi.New(env)
	traits := adapter.Info().Traits
	folded := hosttest.Fold(t, adapter, host.Ref{Path: hosttest.Put(t, filepath.Join(env.Home, "s.jsonl"), switched)})
	if got := folded.State.Capacity(&traits, gauge.Overrides{}); got.CompactsAt != 183_616 {
		t.Errorf("compacts at %d of %d", got.CompactsAt, got.Window)
	}
}
