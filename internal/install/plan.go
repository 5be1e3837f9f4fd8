// Package install makes changes to other programs' files that can be previewed, then undone exactly. A [Journal] turns
// edits into a [Plan].
package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
)

// Plan is a set of changes that have been worked out but not made.
type Plan struct {
	Changes []Change
	// settled holds files that need no change, but whose records must go.
	settled []Change
}

// Change is one file's part in a plan. Before is nil for a new file, and After for
// one that is deleted.
type Change struct {
	Path, About   string
	Before, After []byte

	journal   Journal
	real      string
	old, next *record
}

// Install plans the edits. It writes nothing, and has no changes if all are made already.
func (j Journal) Install(edits []splice.Edit) (Plan, error) {
	return j.plan(edits, func(t target, c *Change) (err error) {
		if c.After, err = t.added(); err != nil {
			return err
		}
		c.next = &record{Mode: t.mode, Written: digest(c.After)}
		c.next.Original, err = t.original(c.old)
		return err
	})
}

// Uninstall plans the undoing of edits, which must include every edit made to their
// files. A file that is as we left it gets its original bytes back. From any other,
// only what is ours is removed.
func (j Journal) Uninstall(edits []splice.Edit) (Plan, error) {
	return j.plan(edits, func(t target, c *Change) (err error) {
		c.After, err = t.removed(c.old)
		return err
	})
}

func (j Journal) plan(edits []splice.Edit, fill func(target, *Change) error) (Plan, error) {
	targets, err := readTargets(edits)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	for _, t := range targets {
		c := Change{Path: t.edits[0].Path, About: about(t.edits), Before: t.doc, journal: j, real: t.real}
		if c.old, err = j.recall(t.real); err != nil {
			return Plan{}, err
		}
		switch err := fill(t, &c); {
		case err != nil:
			return Plan{}, fmt.Errorf("%s: %w", c.Path, err)
		case sameFile(c.Before, c.After):
			if c.old != nil && c.next == nil {
				plan.settled = append(plan.settled, c)
			}
		case t.doc != nil && t.mode&0o200 == 0:
			return Plan{}, fmt.Errorf("%s is read-only", c.Path)
		default:
			plan.Changes = append(plan.Changes, c)
		}
	}
	return plan, nil
}

func about(edits []splice.Edit) string {
	var parts []string
	for _, e := range edits {
		if e.About != "" && !slices.Contains(parts, e.About) {
			parts = append(parts, e.About)
		}
	}
	return strings.Join(parts, ", ")
}

// Missing returns the edits that are not in place, or are there in an older form.
func Missing(edits []splice.Edit) ([]splice.Edit, error) {
	targets, err := readTargets(edits)
	if err != nil {
		return nil, err
	}
	var missing []splice.Edit
	for _, t := range targets {
		for _, e := range t.edits {
			doc, err := e.Add(t.doc)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", e.Path, err)
			}
			if !sameFile(doc, t.doc) {
				missing = append(missing, e)
			}
		}
	}
	return missing, nil
}

// Apply makes all the changes or none. It refuses if a file has changed since the
// plan was made.
func (p Plan) Apply() error {
	for _, c := range p.Changes {
		if err := c.check(); err != nil {
			return err
		}
	}
	for i, c := range p.Changes {
		if err := c.apply(); err != nil {
			for _, done := range slices.Backward(p.Changes[:i]) {
				done.Before, done.After, done.old, done.next = done.After, done.Before, done.next, done.old
				err = errors.Join(err, done.apply())
			}
			return err
		}
	}
	for _, c := range p.settled {
		if err := c.journal.keep(c.real, nil); err != nil {
			return fmt.Errorf("write journal: %w", err)
		}
	}
	return nil
}

// check passes a file that another plan has already given the same content, as
// when two hosts share a skill.
func (c Change) check() error {
	now, _, err := readSettings(c.real)
	if err != nil {
		return err
	}
	if !sameFile(now, c.Before) && !sameFile(now, c.After) {
		return fmt.Errorf("%s changed in the meantime; run the command again", c.Path)
	}
	return nil
}

// apply is ordered so that the original is on disk at every moment.
func (c Change) apply() error {
	if err := c.check(); err != nil {
		return err
	}
	if c.next != nil {
		if err := c.journal.keep(c.real, c.next); err != nil {
			return fmt.Errorf("write journal: %w", err)
		}
	}
	if err := c.journal.write(c.real, c.After); err != nil {
		return errors.Join(fmt.Errorf("write %s: %w", c.Path, err), c.journal.keep(c.real, c.old))
	}
	if c.next == nil {
		return c.journal.keep(c.real, nil)
	}
	return nil
}

// Diff shows the change as a unified diff that is safe for a terminal. It has no
// lines of context, because a neighbouring setting may be a secret.
func (c Change) Diff() string {
	from, to := c.Path, c.Path
	if c.Before == nil {
		from = os.DevNull
	}
	if c.After == nil {
		to = os.DevNull
	}
	before, after := string(c.Before), string(c.After)
	if packed(c.Before) || packed(c.After) {
		before, after = spread(c.Before), spread(c.After)
	}
	diff, _ := udiff.ToUnified(from, to, before, udiff.Lines(before, after), 0) // its own edits always fit
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, diff)
}

// packed reports whether doc is JSON with many values to a line, all of which a diff by lines would show.
func packed(doc []byte) bool {
	return json.Valid(doc) && bytes.Count(doc, []byte("\n"))*2 < strings.Count(spread(doc), "\n")
}

// spread gives JSON a line for each value. Anything else stays as it is.
func spread(doc []byte) string {
	var out bytes.Buffer
	if json.Indent(&out, bytes.TrimSpace(doc), "", "  ") != nil {
		return string(doc)
	}
	return out.String() + "\n"
}
