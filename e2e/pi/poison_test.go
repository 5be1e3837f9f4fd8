package pi_test

import (
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/pi"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

func TestEveryKindOfCopyResumes(t *testing.T) {
	inBothVersions(t, func(t *testing.T, pkg string) {
		scenario.RunRescues(t, func(r *rig.Rig) scenario.Patient {
			h := pi.New(r, pkg)
			return scenario.Patient{
				Driver: h, Read: h.Read, View: h.Read,
				Leave: func() string { h.Restart(); return h.File }, Open: func(_, path string) { h.File = path },
				Reasoning: `\{"type":"text","text":"` + scenario.Thought + `"\}`, Signed: `{"type":"thinking","thinking":"hm","thinkingSignature":"BADSIG"}`,
			}
		})
	})
}
