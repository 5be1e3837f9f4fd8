package host

import (
	"fmt"
	"strings"
)

// List is the hosts that ctxkeel knows.
type List []Adapter

// Names lists the hosts' names.
func (l List) Names() []string {
	names := make([]string, len(l))
	for i, adapter := range l {
		names[i] = adapter.Info().Name
	}
	return names
}

// Named finds a host by its name, its title or its program, in any case.
func (l List) Named(name string) (Adapter, error) {
	for _, adapter := range l {
		if info := adapter.Info(); name != "" && (strings.EqualFold(name, info.Name) || strings.EqualFold(name, info.Program) || strings.EqualFold(name, info.Title)) {
			return adapter, nil
		}
	}
	return nil, fmt.Errorf("unknown host %q; there are %s", name, strings.Join(l.Names(), ", "))
}

// Roots lists where sessions are looked for.
func (l List) Roots() (roots []string) {
	for _, adapter := range l {
		roots = append(roots, adapter.Roots()...)
	}
	return roots
}
