package willow

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const absent = "absent"

func homeWith(t *testing.T, anchorText, stateText string) string {
	t.Helper()
	home := t.TempDir()
	anchor, state := files(home)
	testenv.Check(t, os.Mkdir(filepath.Dir(anchor), 0o700))
	for path, text := range map[string]string{anchor: anchorText, state: stateText} {
		if text == absent {
			continue
		}
		testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return home
}

func TestPromptCounts(t *testing.T) {
	for word, values := range map[string][]string{
		StatusOK:   {`0`, `14`, `14.9`, `-30`, `"-30"`, `true`, `false`},
		CompactNow: {`15`, `25`, `25.9`, `2e1`, `"20"`, `" +20\n"`, `"020"`, `"2_0"`},
		HandoffNow: {`26`, `"26"`, `1e6`},
	} {
		for _, v := range values {
			if r := Check(homeWith(t, `{}`, `{"prompt_count": `+v+`}`)); r.Word != word || r.Warnings != nil || r.Reason == "" {
				t.Errorf("%s: got %+v, want %s", v, r, word)
			}
		}
	}
	for text, word := range map[string]string{`{}`: StatusOK, `{"Prompt_Count": 30}`: StatusOK, "\ufeff{\"prompt_count\": 30}\r\n": HandoffNow} {
		if r := Check(homeWith(t, `{}`, text)); r.Word != word || r.Warnings != nil {
			t.Errorf("%q: got %+v, want %s", text, r, word)
		}
	}
}

func TestUnreadableCountWarns(t *testing.T) {
	texts := []string{``, `{`, `[30]`, `30`, `null`, `{"prompt_count": 30} x`}
	for _, v := range []string{`null`, `"abc"`, `"20.5"`, `""`, `"2e1"`, `"0x20"`, `"2__0"`, `"_20"`, `"inf"`, `[20]`, `{}`, `NaN`, `1e999`} {
		texts = append(texts, `{"prompt_count": `+v+`}`)
	}
	for _, text := range texts {
		home := homeWith(t, `{}`, text)
		want := "WARNING: failed to parse " + filepath.Join(home, ".willow", "anchor_state.json") + " — defaulting to STATUS_OK"
		if r := Check(home); r.Word != StatusOK || !cmp.Equal(r.Warnings, []string{want}) {
			t.Errorf("%s: %+v", text, r)
		}
	}
}

func TestPostgresWins(t *testing.T) {
	for word, texts := range map[string][]string{
		PostgresDown: {`{"postgres": "down"}`, `{"postgres": "DOWN\n"}`, `{"postgres": false}`, `{"postgres": "False"}`},
		HandoffNow:   {`{"postgres": "up"}`, `{"postgres": " down"}`, `{"postgres": 0}`, `{"postgres": null}`, `{"postgres": ["down"]}`, `{}`, `{`},
	} {
		for _, text := range texts {
			if r := Check(homeWith(t, text, `{"prompt_count": 30}`)); r.Word != word || r.Warnings != nil {
				t.Errorf("%s: got %+v, want %s", text, r, word)
			}
		}
	}
}

func TestMissingFiles(t *testing.T) {
	home := homeWith(t, absent, absent)
	want := []string{
		"WARNING: " + filepath.Join(home, ".willow", "session_anchor.json") + " not found — skipping postgres check",
		"WARNING: " + filepath.Join(home, ".willow", "anchor_state.json") + " not found — cannot read prompt_count, defaulting to STATUS_OK",
	}
	if r := Check(home); Present(home) || r.Word != StatusOK || !cmp.Equal(r.Warnings, want) {
		t.Errorf("with neither file: %+v", r)
	}
	home = homeWith(t, absent, `{"prompt_count": 20}`)
	if r := Check(home); !Present(home) || r.Word != CompactNow || len(r.Warnings) != 1 {
		t.Errorf("with the count alone: %+v", r)
	}
}
