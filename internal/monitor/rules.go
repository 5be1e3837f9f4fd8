package monitor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/brief"
	"github.com/ctxkeel/ctxkeel/internal/drift"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/memory"
	"github.com/ctxkeel/ctxkeel/internal/redact"
	"github.com/ctxkeel/ctxkeel/internal/rulefile"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// rulesQuery asks for the rules files that a host loads in dir, a folder of this project.
func (p *Project) rulesQuery(adapter host.Adapter, dir string, touched []string) rulefile.Query {
	query := rulefile.Query{Layout: adapter.Rules(), Dir: dir, Home: p.m.Env.Home, Touched: touched}
	for _, path := range p.Config.RulesFiles {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(p.m.Env.Home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(p.Dir, path)
		}
		query.Extra = append(query.Extra, path)
	}
	return query
}

// RulesFiles reads the rules files that any host loads in dir, for when there is no session to say which.
func (p *Project) RulesFiles(dir string) ([]rulefile.File, error) {
	var (
		all  []rulefile.File
		errs []error
	)
	for _, adapter := range p.m.Hosts {
		files, err := rulefile.Load(p.rulesQuery(adapter, dir, nil))
		for _, file := range files {
			if !slices.ContainsFunc(all, func(known rulefile.File) bool { return sameFile(known.Path, file.Path) }) {
				all = append(all, file)
			}
		}
		errs = append(errs, err)
	}
	return all, cmp.Or(errs...)
}

// Shown gives a path as it is best shown: relative to the project, if it is inside.
func (p *Project) Shown(path string) string {
	if relative, err := filepath.Rel(p.Dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// RulesFiles reads the rules files that the session's host loads. One that cannot be read is left out.
func (s *Session) RulesFiles() ([]rulefile.File, error) {
	var touched []string
	if s.Ledger != nil {
		touched = s.Ledger.Conversation().Touched()
	}
	return rulefile.Load(s.Project.rulesQuery(s.Adapter, s.dir(), touched))
}

// Quoted gives rules with their file and line.
func (p *Project) Quoted(rules []rulefile.Rule) []brief.Rule {
	quoted := make([]brief.Rule, len(rules))
	for i, rule := range rules {
		quoted[i] = brief.Rule{Text: redact.Text(rule.Text), Origin: fmt.Sprintf("%s:%d", p.Shown(rule.Path), rule.Line)}
	}
	return quoted
}

// Pinned lists the rules that a person has pinned.
func (p Places) Pinned() []brief.Rule {
	var pins []brief.Rule
	for _, folder := range slices.Backward(p.Pins) {
		entries, _ := folder.Entries() // doctor reports a file that cannot be read
		for _, entry := range entries {
			pin := brief.Rule{Text: redact.Text(entry.Text), Origin: "pinned by " + entry.Author}
			if entry.Pinned && !entry.ByAgent && entry.Kind == memory.KindRule && !slices.Contains(pins, pin) {
				pins = append(pins, pin)
			}
		}
	}
	return pins
}

// UntrustedPins lists the pinned rules that came with the project, and would count if it were trusted.
func (p *Project) UntrustedPins() []brief.Rule {
	if !p.Workspace || p.Trusted {
		return nil
	}
	return Places{Pins: []memory.Folder{p.Folder()}}.Pinned()
}

// Retire ends the durable entry with this id or text, wherever the session keeps it.
func (p Places) Retire(ctx context.Context, idOrText, author string, now time.Time) (entry memory.Entry, err error) {
	for _, folder := range p.Pins {
		retired, retireErr := folder.Retire(ctx, idOrText, author, now)
		if retireErr == nil {
			return retired, nil
		}
		err = cmp.Or(err, retireErr)
	}
	return entry, err
}

// adoptRules gives the drift tracker the pinned rules and those of the rules files, if they have changed.
func (s *Session) adoptRules() {
	places, query := s.Places(), s.Project.rulesQuery(s.Adapter, s.dir(), nil)
	files := rulefile.Stamp(query)
	stamps := []string{"rules", files}
	for _, folder := range places.Pins {
		stamps = append(stamps, store.Touched(folder.DurablePath()).String())
	}
	if stamp := store.Key(stamps...); stamp != s.snapshot.RulesStamp {
		s.snapshot.RulesStamp = stamp
		rules := slices.Clone(s.Project.checkable(query, files))
		for _, pin := range places.Pinned() {
			rules = append(rules, drift.Compile(pin.Text, pin.Origin)...)
		}
		s.snapshot.Drift.Adopt(rules)
	}
}

func (p *Project) checkable(query rulefile.Query, stamp string) []drift.Rule {
	if known, ok := p.rules.Load(stamp); ok {
		return known.([]drift.Rule)
	}
	var rules []drift.Rule
	files, _ := rulefile.Load(query)
	for _, file := range files {
		if !file.Dropped {
			rules = append(rules, drift.Compile(file.Text, p.Shown(file.Path))...)
		}
	}
	p.rules.Store(stamp, rules)
	return rules
}
