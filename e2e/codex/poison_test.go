package codex_test

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/codex"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestEveryKindOfCopyResumes(t *testing.T) {
	t.Parallel()
	scenario.RunRescues(t, func(r *rig.Rig) scenario.Patient {
		h := codex.New(r, codex.DirectModel)
		return scenario.Patient{
			Driver:    h,
			Read:      func(path string) mock.Reply { return codex.Shell("cat " + path) },
			View:      func(path string) mock.Reply { return mock.Use("view_image", object{"path": path}) },
			Leave:     func() string { h.Close(); return r.Status(h.Session).Path },
			Open:      func(id, _ string) { h.Resume(id) },
			Reasoning: `"type":"message",("id":"[^"]*",)?"role":"assistant","content":\[[^\]]*` + scenario.Thought + `[^\]]*\]`,
			Signed:    `"type":"reasoning","summary":[],"encrypted_content":"BADSIG"`,
		}
	}, "surrogate") // Codex's strings cannot hold one
}
