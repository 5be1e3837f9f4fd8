package codex_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host/codex"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
)

func TestPartsOfTheHostsContextAreNamed(t *testing.T) {
	path := hosttest.Put(t, filepath.Join(t.TempDir(), "s.jsonl"), []byte(`{"type":"session_meta","payload":{"id":"s"}}
{"type":"response_item","payload":{"type":"message","role":"developer","content":[{"text":"<apps_instructions>\nUse them."},{"text":"<skills_instructions>\n- pdf: Reads them."}]}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"text":"# AGENTS.md instructions for shop\nTest."}]}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"text":"<skill>\n<name>pdf</name>"}]}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"text":"<b>typed</b>"}]}}
`))
	got := slices.DeleteFunc(hosttest.Story(t, codex.New(hosttest.Env(t)), path, event.Injected), func(line string) bool { return !strings.HasSuffix(line, "(nested)") })
	var want []string
	for _, label := range []string{
		"host's notes:apps instructions", "skill list:", "skill list:pdf", "skill list:", "rules files:" + filepath.Join("shop", "AGENTS.md"), "loaded skills:pdf",
	} {
		want = append(want, "injected "+label+" (nested)")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
