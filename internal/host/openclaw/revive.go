package openclaw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Revive implements [host.Reviver], by way of the host's command line and the running gateway.
func (a *Adapter) Revive(ctx context.Context, ref host.Ref, reset bool) error {
	// The gateway goes by key, so a copy or an old session would stand for the live one.
	if stateDir := stateDirOf(ref.Path); stateDir != a.stateDir() {
		return fmt.Errorf("%s is not a store of the gateway in %s", ref.Path, a.stateDir())
	}
	if ref.Key == "" {
		return errors.New("the gateway no longer uses this session")
	}
	method := "sessions.compact"
	if reset {
		method = "sessions.reset"
	}
	params, err := json.Marshal(map[string]string{"key": ref.Key})
	if err != nil {
		return err
	}
	const patience = "600000" // milliseconds; a compaction takes several model calls
	cmd := exec.CommandContext(ctx, "openclaw", "gateway", "call", method, "--params", string(params), "--timeout", patience, "--json")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("openclaw gateway call %s: %w: %s", method, err, strings.TrimSpace(stderr.String()+string(out)))
	}

	var reply struct {
		OK, Compacted bool
		Reason        string
	}
	if err := json.Unmarshal(out, &reply); err != nil {
		return fmt.Errorf("read the answer to %s: %w", method, err)
	}
	if !reply.OK || !reset && !reply.Compacted {
		return fmt.Errorf("the gateway declined %s: %s", method, cmp.Or(reply.Reason, "it gave no reason"))
	}
	return nil
}
