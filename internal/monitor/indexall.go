package monitor

import (
	"context"
	"errors"
)

// IndexAll brings the index up to date with every session that the hosts list, newest first,
// and with their projects' notes. progress hears how many of the sessions have been looked at.
func (m *Monitor) IndexAll(ctx context.Context, progress func(done, total int)) error {
	refs, _ := m.List(ctx)
	progress(0, len(refs))
	errs := []error{m.index(ctx, refs, nil, progress)}
	noted := map[string]bool{"": true}
	for _, ref := range refs {
		adapter, err := m.Host(ref.Host)
		if err != nil {
			continue
		}
		if dir := m.projectDir(ctx, adapter, ref); !noted[dir] {
			noted[dir] = true
			errs = append(errs, m.index(ctx, nil, m.Project(dir), nil))
		}
	}
	return errors.Join(errs...)
}
