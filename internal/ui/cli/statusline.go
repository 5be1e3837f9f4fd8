package cli

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

// statusLineHost is the one host that has a status line.
const statusLineHost = "claude-code"

// serveStatusLine prints the user's own line, if one is wrapped, and then ours. A hook's
// deadline holds for ours alone: theirs may be as slow as it was before we wrapped it.
func serveStatusLine(a *app, wrapped string) {
	var ours bytes.Buffer
	screen, theirs := a.out, make(chan func() []byte, 1)
	a.out = &ours
	answerInTime(a, statusLineHost, "statusline", func() []byte {
		payload, ok := readPayload(a, statusLineHost, "statusline")
		if !ok {
			return nil
		}
		if wrapped != "" {
			line := sync.OnceValue(func() []byte { return theirLine(wrapped, payload) })
			go line()
			theirs <- line
		}
		return ourLine(a, payload)
	})
	var out []byte
	select {
	case line := <-theirs:
		out = line()
	default:
	}
	a.out = screen
	_ = deliver(a, append(out, ours.Bytes()...)) // a host drops a status line that it no longer wants
}

func theirLine(command string, payload []byte) []byte {
	const hung = time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), hung)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(payload), 50*time.Millisecond
	out, _ := cmd.Output() // whatever it printed is still the user's line
	if out = bytes.TrimRight(out, "\n"); len(out) > 0 {
		out = append(out, '\n')
	}
	return out
}

func ourLine(a *app, payload []byte) []byte {
	report, _ := a.engine.StatusLine(context.Background(), statusLineHost, payload)
	if report == nil {
		return nil
	}
	line := statusText(report)
	if colour := levelColour(report); colour != green && a.coloured() { // the host draws it on a terminal
		line = "\x1b[" + colour + "m" + line + "\x1b[0m"
	}
	return []byte(line + "\n")
}

func statusText(r *engine.Report) string {
	const barWidth = 10
	if r.Context.Tokens == nil {
		return "ctxkeel: ready"
	}
	parts := []string{fmt.Sprintf("%s %.0f%% %s/%s", bar(r.Share(), barWidth), r.Share()*100, r.Context.Shown(prose.Short), prose.Short(r.Context.Window))}
	if r.Stuck != nil {
		return parts[0] + " · stuck (" + string(*r.Stuck) + "): run ctxkeel rescue"
	}
	if r.Level > policy.OK {
		parts = append(parts, r.Level.String())
	}
	if r.Context.CompactsAt != nil {
		parts = append(parts, prose.Short(headroom(r))+" to compaction")
	}
	if r.Forecast != nil {
		parts = append(parts, "~"+prose.Count(r.Forecast.Steps, "step"))
	}
	if limit := engine.Or(r.Request.Limit); limit > 0 && engine.Or(r.Request.Bytes) > limit/2 {
		parts = append(parts, prose.Size(*r.Request.Bytes)+"/"+prose.Size(limit))
	}
	if r.Sentinel != policy.StatusOK && r.Project.Config.Mode == policy.Strict {
		parts = append(parts, r.Sentinel)
	}
	for _, signal := range r.Signals[:min(len(r.Signals), 1)] {
		parts = append(parts, "drift: "+signal.Kind)
	}
	return strings.Join(parts, " · ")
}
