package notes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Summary is one compression of a session. Session, Cycle, Level and Round identify it.
type Summary struct {
	// At picks the daily file and the marker's time, in its own zone.
	At      time.Time `json:"at"`
	Tokens  int       `json:"tokens"`
	Level   string    `json:"level"`
	Session string    `json:"session"`
	Cycle   int       `json:"cycle"`
	// Round counts the earlier ones of its cycle and level, whose records were since cut from the transcript.
	Round int `json:"round,omitzero"`
	// From and To are the range of the session that it covers.
	From int `json:"from"`
	To   int `json:"to"`
	// Ends names the session's first entry and the last one covered, and Until is that one's Unix time.
	Ends  string `json:"ends,omitzero"`
	Until int64  `json:"until,omitzero"`
	// Lines counts those of the body that are not blank, so that it can be told from what others add after it.
	Lines int `json:"lines,omitzero"`
	// Body is Markdown. It is not read back.
	Body string `json:"-"`
}

const (
	markerOpen     = "<!-- COMPRESSED: "
	summaryHeading = "## Session Summary "
)

// lookBack is how many bytes of earlier days are searched for a repeat, so that
// years of notes do not slow a hook down.
const lookBack = 64 << 20

// appendSummary adds s to its day's file, unless it is in a daily file already.
// Either way it returns the file that holds it. Without a Body, only the marker
// and our comment are written.
func (f Folder) appendSummary(ctx context.Context, s Summary) (file string, written bool, err error) {
	block, err := s.render()
	if err != nil {
		return "", false, err
	}
	err = f.change(ctx, func(t tree) error {
		name, err := t.dayHolding(s)
		if name == "" && err == nil {
			name, written = memoryDir+"/"+s.At.Format(time.DateOnly)+".md", true
			err = t.extend(name, func(string) (string, error) { return block, nil })
		}
		file = f.path(name)
		return err
	})
	if err != nil {
		return "", false, err
	}
	return file, written, nil
}

// Summaries gives those of a session ("" for all) made since a time, oldest first.
// A daily file that cannot be read is passed over.
func (f Folder) Summaries(session string, since time.Time) ([]Summary, error) {
	t, err := f.open()
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer t.close()
	days, err := t.days()
	// A file is named for the day in its writer's zone.
	first := since.AddDate(0, 0, -2).Format(time.DateOnly)
	var found []Summary
	for _, name := range days {
		if dayOf(name) < first {
			continue
		}
		text, _ := t.text(name, MaxFile)
		for _, s := range parseSummaries(text) {
			if (session == "" || s.Session == session) && !s.At.Before(since.Truncate(time.Second)) {
				found = append(found, s)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Summary) int { return a.At.Compare(b.At) })
	return found, err
}

func (s Summary) render() (string, error) {
	if len(s.Body) > MaxFile {
		return "", fmt.Errorf("summary: %w", errTooLarge)
	}
	if s.Level == "" || strings.ContainsAny(s.Level, "<>\r\n") {
		return "", fmt.Errorf("%q is not a level", s.Level)
	}
	body := escape(clean(s.Body))
	s.At, s.Lines = s.At.Truncate(time.Second), 0
	for line := range strings.Lines(body) {
		if strings.TrimSpace(line) != "" {
			s.Lines++
		}
	}
	tag, err := writeTag(s)
	clock := s.At.Format("15:04")
	marker := markerOpen + fmt.Sprintf("%s (%s tokens, %s level) -->\n", clock, prose.Grouped(s.Tokens), s.Level)
	if body == "" {
		return marker + tag + "\n", err
	}
	return marker + summaryHeading + clock + "\n" + tag + "\n\n" + body + "\n", err
}

func parseSummaries(text string) []Summary {
	var found []Summary
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, tagOpen) {
			continue
		}
		if s := new(Summary); readTag(line, s) {
			found = append(found, *s)
		}
	}
	return found
}

// dayHolding names the daily file with a summary of the same identity, if any has one.
func (t tree) dayHolding(s Summary) (string, error) {
	days, err := t.days()
	budget := lookBack
	for _, name := range slices.Backward(days) {
		if budget < 0 && dayOf(name) < s.At.AddDate(0, 0, -1).Format(time.DateOnly) {
			break
		}
		text, _ := t.text(name, MaxFile) // one bad file must not stop every later summary
		budget -= len(text)
		for _, old := range parseSummaries(text) {
			if old.Session == s.Session && old.Cycle == s.Cycle && old.Level == s.Level && old.Round == s.Round {
				return name, nil
			}
		}
	}
	return "", err
}

// days lists the daily files, archived ones too, oldest first.
func (t tree) days() ([]string, error) {
	current, err := t.list(memoryDir, false)
	archived, _ := t.list(archiveDir, false) // as with one bad file
	days := slices.DeleteFunc(append(archived, current...), func(name string) bool { return dayOf(name) == "" })
	slices.SortStableFunc(days, func(a, b string) int { return cmp.Compare(dayOf(a), dayOf(b)) })
	return days, err
}

// dayOf gives the date that a daily file is named for, and "" for any other file.
func dayOf(name string) string {
	day, _, _ := strings.Cut(path.Base(name), ".")
	if _, err := time.Parse(time.DateOnly, day); err != nil {
		return ""
	}
	return day
}

// Onboarding reports whether OpenClaw is still setting up the workspace at root. It would take a memory folder as the end of that.
func Onboarding(root string) bool {
	_, ritual := os.Stat(filepath.Join(root, "BOOTSTRAP.md"))
	_, memory := os.Stat(filepath.Join(root, "memory"))
	return ritual == nil && memory != nil
}

// Summarise is appendSummary, and leaves just the marker in the shared daily file when the summary itself is private.
func (f Folder) Summarise(ctx context.Context, summary Summary) (path string, written bool, err error) {
	if path, written, err = f.appendSummary(ctx, summary); err == nil && f.Sub != "" && !Onboarding(f.Root) {
		f.Sub, summary.Body = "", ""
		_, _, err = f.appendSummary(ctx, summary)
	}
	return path, written, err
}
