package project

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/drift"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/written"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project/rulebook"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// RulesQuery asks for the rules files that a host loads in dir, a folder of this project.
func (p *Project) RulesQuery(adapter host.Adapter, dir string, touched []string) rulebook.Query {
	query := rulebook.Query{Layout: adapter.Rules(), Dir: dir, Home: p.registry.Env.Home, Touched: touched, Trusted: p.identity.Trust == trustAll}
	for _, path := range p.Config.RulesFiles {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(p.registry.Env.Home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(p.Dir, path)
		}
		query.Extra = append(query.Extra, path)
	}
	return query
}

// RulesFiles reads the rules files that any host loads in dir, for when there is no session to say which.
func (p *Project) RulesFiles(dir string) ([]written.File, error) {
	var (
		all  []written.File
		errs []error
	)
	for _, adapter := range p.registry.Hosts {
		files, err := rulebook.Load(p.RulesQuery(adapter, dir, nil))
		for _, file := range files {
			if !slices.ContainsFunc(all, func(known written.File) bool { return disk.Same(known.Path, file.Path) }) {
				all = append(all, file)
			}
		}
		errs = append(errs, err)
	}
	return all, cmp.Or(errs...)
}

// Quoted gives rules with their file and line.
func (p *Project) Quoted(rules []written.Rule) []brief.Rule {
	quoted := make([]brief.Rule, len(rules))
	for i, rule := range rules {
		quoted[i] = brief.Rule{Text: redact.Text(rule.Text), Origin: fmt.Sprintf("%s:%d", p.Shown(rule.Path), rule.Line)}
	}
	return quoted
}

// Checkable gives the rules of a query's files that a call can be checked against. Their stamp says whether they are known.
func (p *Project) Checkable(query rulebook.Query, stamp string) []drift.Rule {
	if known, ok := p.rules.Load(stamp); ok {
		return slices.Clone(known.([]drift.Rule))
	}
	var rules []drift.Rule
	files, _ := rulebook.Load(query)
	for _, file := range files {
		if !file.Dropped {
			rules = append(rules, drift.Compile(file.Text, p.Shown(file.Path))...)
		}
	}
	p.rules.Store(stamp, rules)
	return slices.Clone(rules)
}
