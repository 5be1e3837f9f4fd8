// Package doctor diagnoses each way in which protection can be off without anybody being told. Like any report, it changes
// nothing but the cache.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// Report is what an examination found. Its JSON is public, and what is not known is null.
type Report struct {
	// OK is false if any finding is more than a warning.
	OK    bool   `json:"ok"`
	Hosts []Host `json:"hosts"`
	// LastCheck is when `watch` last looked at the sessions.
	LastCheck *time.Time `json:"last_check"`
	// Scheduled says that init has added `watch` to the user's crontab.
	Scheduled bool      `json:"scheduled"`
	Findings  []Finding `json:"findings"`
}

// Proven reports whether any hook or check has really run.
func (r *Report) Proven() bool {
	return r.LastCheck != nil || slices.ContainsFunc(r.Hosts, func(h Host) bool {
		return slices.ContainsFunc(h.Hooks, func(hook Hook) bool { return hook.Fired != nil && hook.Event != host.StatusLineEvent })
	})
}

// Host is how one host is connected.
type Host struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// SetUp is [ByInit], [ByPlugin] or [NotSetUp].
	SetUp string `json:"set_up"`
	Hooks []Hook `json:"hooks"`
}

// The ways in which a host can be connected.
const (
	ByInit   = "init"
	ByPlugin = "plugin"
	NotSetUp = "no"
)

// Hook is when a host last called one hook.
type Hook struct {
	Event string     `json:"event"`
	Fired *time.Time `json:"fired"`
}

// Finding is one reason why protection is off, or weaker than it seems.
type Finding struct {
	// Check names the kind of finding, for scripts.
	Check string `json:"check"`
	// Host is null for a finding that concerns them all.
	Host *string `json:"host"`
	// Warning marks a finding that leaves the main protection working.
	Warning bool   `json:"warning"`
	What    string `json:"what"`
	Fix     string `json:"fix"`
}

// Scope is what to examine.
type Scope struct {
	Hosts []host.Adapter
	// Named says that the user asked about these hosts, so that each must be set up.
	Named bool
	// Kit is what init would install now.
	Kit host.Kit
}

// exam is one examination under way.
type exam struct {
	engine *engine.Engine
	Scope
	report Report
	// since is when each connected host was set up, or zero if that is not known.
	since map[string]time.Time
}

// Examine checks the hosts, their recent sessions, the settings and our own files.
func Examine(ctx context.Context, m *engine.Engine, scope Scope) *Report {
	e := &exam{engine: m, Scope: scope, report: Report{Hosts: []Host{}, Findings: []Finding{}}, since: map[string]time.Time{}}
	e.checkWatch()
	e.checkHosts(ctx)
	e.checkFolders()
	e.checkProjects(ctx, e.checkSessions(ctx))
	e.checkFaults()
	e.checkLessons()
	e.report.OK = !slices.ContainsFunc(e.report.Findings, func(f Finding) bool { return !f.Warning })
	return &e.report
}

// add records a finding, once. hostName may be empty.
func (e *exam) add(check, hostName string, problem host.Problem) {
	finding := Finding{Check: check, Warning: problem.Warning, What: problem.What, Fix: problem.Fix}
	if hostName != "" {
		finding.Host = &hostName
	}
	if !slices.ContainsFunc(e.report.Findings, func(f Finding) bool { return f.What == finding.What && engine.Or(f.Host) == hostName }) {
		e.report.Findings = append(e.report.Findings, finding)
	}
}

func (e *exam) fail(check, hostName, what, fix string) {
	e.add(check, hostName, host.Problem{What: what, Fix: fix})
}

func (e *exam) warn(check, hostName, what, fix string) {
	e.add(check, hostName, host.Problem{What: what, Fix: fix, Warning: true})
}

// covers reports whether the examination concerns a host.
func (e *exam) covers(hostName string) bool {
	return !e.Named || slices.ContainsFunc(e.Hosts, func(a host.Adapter) bool { return a.Info().Name == hostName })
}

// Ago says roughly how long before now something happened.
func Ago(at, now time.Time) string {
	switch age := now.Sub(at); {
	case at.IsZero():
		return "never"
	case age < time.Minute:
		return "just now"
	case age < 2*time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%d hours ago", age/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", age/(24*time.Hour))
	}
}

func known(at time.Time) *time.Time {
	if at.IsZero() {
		return nil
	}
	return new(at.UTC())
}
