package openclaw_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/openclaw"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv("CTXKEEL_E2E") == "1" {
		if err := openclaw.FetchPlugins(testenv.Releasing()); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	rig.Main(m, openclaw.Package, claude.Package)
}
