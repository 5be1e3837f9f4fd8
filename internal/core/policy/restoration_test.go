package policy

import (
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
)

func TestRestoration(t *testing.T) {
	for _, c := range []struct{ name, steps, want string }{
		{"hooks before the records", "begin end owe give audit record audit audit", "unrecorded give audit"},
		{"records before the hooks", "begin record end owe give give audit", "give audit"},
		{"a start that was missed", "end owe give record audit", "unrecorded give audit"},
		{"no hooks", "record owe give audit", "give audit"},
		{"a compaction that failed", "begin give audit", ""},
		{"a record that never comes", "begin end owe give reply reply audit reply audit", "unrecorded give audit"},
		{"an anchor that could not be made", "record owe give owe audit give audit", "give give audit"},
		{"a reset before the anchor", "record owe cancel give audit", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var (
				r        Restoration
				recorded gauge.State
				got      []string
			)
			for step := range strings.FieldsSeq(c.steps) {
				happened := false
				switch step {
				case "begin":
					r.Begin(recorded.Cycle())
				case "end":
					r.End(&recorded)
					step, happened = "unrecorded", r.Unrecorded(&recorded) > 0
				case "record":
					recorded.Apply(&event.Event{Kind: event.Compaction}, &event.Traits{})
				case "reply":
					recorded.Requests++
				case "owe":
					r.Owe()
				case "cancel":
					r.Cancel()
				case "give":
					happened = r.Give()
				case "audit":
					happened = r.Audit()
				}
				if r.Unrecorded(&recorded); happened {
					got = append(got, step)
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
