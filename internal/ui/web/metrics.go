package web

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
)

// mostLabelled is how many sessions, the worst, get series of their own. The totals cover them all.
const mostLabelled = 100

// exposition is Prometheus's text format. A label's value is always a word of ours, or a [label], so none needs escaping.
type exposition struct {
	bytes.Buffer
	name string
}

func (e *exposition) family(name, help string) {
	kind := "gauge"
	if e.name = "ctxkeel_" + name; strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
}

// sample takes labels as names and values in turn.
func (e *exposition) sample(value int, labels ...string) {
	e.WriteString(e.name)
	opening := "{"
	for pair := range slices.Chunk(labels, 2) {
		fmt.Fprintf(e, "%s%s=%q", opening, pair[0], pair[1])
		opening = ","
	}
	if len(labels) > 0 {
		e.WriteByte('}')
	}
	fmt.Fprintf(e, " %d\n", value)
}

func (s *Server) metrics(w http.ResponseWriter, _ *http.Request) error {
	var e exposition
	reports, problems := s.board.Snapshot()
	hostNames := s.m.Hosts.Names()
	// A copy of a transcript has its original's id, and Prometheus refuses a repeated series.
	seen := map[address]bool{}
	reports = slices.DeleteFunc(reports, func(r *engine.Report) bool {
		at := address{r.Host, r.ID}
		repeat := seen[at]
		seen[at] = true
		return repeat
	})
	slices.SortStableFunc(reports, fleet.WorstFirst)
	e.totals(hostNames, reports)
	e.sessions(reports[:min(len(reports), mostLabelled)])

	e.family("unreadable_files", "Transcripts and stores that cannot be read.")
	e.sample(len(problems))
	faults := s.faults.count(s.m)
	e.family("hook_failures_total", "Hook calls in which something went wrong.")
	for _, name := range hostNames {
		e.sample(faults[name], "host", name)
	}
	e.family("other_failures_total", "Failures outside a known host's hook, such as of a backup or an alert.")
	e.sample(faults[""])

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = e.WriteTo(w) // the client may have left
	return nil
}

func (e *exposition) totals(hostNames []string, reports []*engine.Report) {
	type group struct{ host, word string }
	counts := map[group]int{}
	for _, r := range reports {
		counts[group{r.Host, r.Level.String()}]++
		counts[group{r.Host, string(engine.Or(r.Stuck))}]++
	}
	e.family("sessions", "Sessions active in the last day, by level.")
	for _, name := range hostNames {
		for level := range policy.Off {
			e.sample(counts[group{name, level.String()}], "host", name, "level", level.String())
		}
	}
	e.family("stuck_sessions", "Sessions active in the last day whose next request will be refused, by cause.")
	for _, name := range hostNames {
		for _, cause := range []gauge.Cause{gauge.CauseTokens, gauge.CauseBytes, gauge.CauseImage, gauge.CauseOrphan, gauge.CauseUnknown} {
			e.sample(counts[group{name, string(cause)}], "host", name, "cause", string(cause))
		}
	}
}

// sessions leaves out a figure that is not known.
func (e *exposition) sessions(reports []*engine.Report) {
	type report = *engine.Report
	for _, metric := range []struct {
		name, help string
		value      func(report) *int
	}{
		{"tokens", "Size of the context.", func(r report) *int { return r.Context.Tokens }},
		{"window_tokens", "Size of the working window.", func(r report) *int { return &r.Context.Window }},
		{"compacts_at_tokens", "Size at which the host compacts.", func(r report) *int { return r.Context.CompactsAt }},
		{"level", "0 ok, 1 warning, 2 critical, 3 emergency, 4 lockdown.", func(r report) *int { return new(int(r.Level)) }},
		{"request_bytes", "Estimated size of the next request.", func(r report) *int { return r.Request.Bytes }},
		{"request_limit_bytes", "Largest request that the provider accepts.", func(r report) *int { return r.Request.Limit }},
		{"stuck", "1 if the next request will be refused.", func(r report) *int { return new(min(1, len(engine.Or(r.Stuck)))) }},
		{"signals", "Drift signals that hold.", func(r report) *int { return new(len(r.Signals)) }},
		{"updated_timestamp_seconds", "When the session last changed.", func(r report) *int { return new(int(r.Ref.Updated.Unix())) }},
		{"compactions_total", "Compactions.", func(r report) *int { return &r.Counts.Compactions }},
		{"guard_actions_total", "Results spilled, and calls and prompts refused.", func(r report) *int { return &r.Guarded }},
	} {
		e.family("session_"+metric.name, metric.help)
		for _, r := range reports {
			if value := metric.value(r); value != nil {
				e.sample(*value, "host", r.Host, "session", label(r.ID))
			}
		}
	}
}

// label is a session's id if that is a UUID. Any other may have been typed, so a digest stands for it.
func label(id string) string {
	const uuid = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	shape := strings.Map(func(c rune) rune {
		switch {
		case c == '-':
			return c
		case strings.ContainsRune("0123456789abcdef", c):
			return 'x'
		}
		return '?'
	}, id)
	if shape == uuid {
		return id
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(id)))
}

// faultCounter counts logged faults by host. The log forgets its oldest, and a counter must never fall.
type faultCounter struct {
	mu     sync.Mutex
	since  time.Time
	byHost map[string]int
}

// count puts under "" the faults that name no known host.
func (c *faultCounter) count(m *engine.Engine) map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byHost == nil {
		c.byHost = map[string]int{}
	}
	hostNames := m.Hosts.Names()
	for _, fault := range m.Store.Faults(c.since) {
		if !slices.Contains(hostNames, fault.Host) {
			fault.Host = ""
		}
		if c.byHost[fault.Host]++; !fault.At.Before(c.since) {
			c.since = fault.At.Add(time.Nanosecond)
		}
	}
	return maps.Clone(c.byHost)
}
