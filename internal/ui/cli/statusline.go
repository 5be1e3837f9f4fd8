package cli

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

// statusLineHost is the one host that has a status line.
const statusLineHost = "claude-code"

// statusLine gives the user's own line, if one is wrapped, and then ours.
func statusLine(a *app, payload []byte, wrapped string) []byte {
	const patience = 1600 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	theirs := make(chan []byte, 1)
	if wrapped == "" {
		theirs <- nil
	} else {
		go func() {
			cmd := exec.CommandContext(ctx, "sh", "-c", wrapped)
			cmd.Stdin, cmd.WaitDelay = bytes.NewReader(payload), 50*time.Millisecond
			out, _ := cmd.Output() // whatever it printed is still the user's line
			theirs <- out
		}()
	}
	report, _ := a.engine.StatusLine(ctx, statusLineHost, payload)
	out := bytes.TrimRight(<-theirs, "\n")
	if len(out) > 0 {
		out = append(out, '\n')
	}
	if report == nil {
		return out
	}
	line := statusText(report)
	if colour := levelColour(report); colour != green && a.coloured() { // the host draws it on a terminal
		line = "\x1b[" + colour + "m" + line + "\x1b[0m"
	}
	return append(out, line+"\n"...)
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
	if r.Sentinel != policy.StatusOK {
		parts = append(parts, r.Sentinel)
	}
	for _, signal := range r.Signals[:min(len(r.Signals), 1)] {
		parts = append(parts, "drift: "+signal.Kind)
	}
	return strings.Join(parts, " · ")
}
