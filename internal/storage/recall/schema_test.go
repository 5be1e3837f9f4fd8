package recall

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
)

// firstRelease is what testdata/v1.sqlite was made from, by the code of that version, under "shop".
// Then "forgotten" was forgotten.
func firstRelease() []*transcript {
	kept := talk("kept", minute(0), "U read the log", "C app.log", "R "+strings.Repeat("a line of the log\n", 200)+"zeppelin", "A Nothing odd.")
	gone := talk("gone", minute(10), "U the kiwi is ripe", "R kiwi weighed")
	gone.events = append(gone.events, event.Event{Kind: event.Prompt, At: minute(20), Text: "kiwi for me", Author: event.Author{Name: "Bo", Guest: true}})
	return []*transcript{kept, gone, talk("forgotten", minute(30), "U xylograph")}
}

func TestUpgradeFromTheFirstVersion(t *testing.T) {
	stored, err := os.ReadFile("testdata/v1.sqlite")
	check(t, err)
	path := filepath.Join(t.TempDir(), "recall.sqlite")
	check(t, os.WriteFile(path, stored, 0o600))
	x, err := Open(path)
	check(t, err)
	defer x.Close()
	same(t, len(hitsFor(t, x, Query{Text: "kiwi", Project: "shop"})), 3)
	same(t, excerpts(hitsFor(t, x, Query{Text: "kiwi", Mine: true})), []string{"the kiwi is ripe"})
	same(t, first(t, x, "ripe").ID, 5)

	sessions := firstRelease()
	feed(t, x, sessions[0], sessions[2])
	finds(t, x, "xylograph")
	added := first(t, x, "zeppelin").ID
	same(t, added > 8, true) // 8 was the forgotten session's
	all, err := x.Around(t.Context(), 3, Query{}, 9)
	check(t, err)
	var ids []int64
	for _, hit := range all {
		ids = append(ids, hit.ID)
	}
	same(t, ids, []int64{1, 2, 3, added, 4})
	result, err := x.Result(t.Context(), "call1", Query{})
	check(t, err)
	same(t, result.Excerpt, string(sessions[0].events[2].Output))
}

func TestMerge(t *testing.T) {
	x := newIndex(t, said("both", "kiwi one", "kiwi two"), said("moved", "kiwi three"))
	check(t, x.Merge(t.Context(), "shop", ""))
	feed(t, x, talk("both", minute(1), "U kiwi two", "U kiwi four"))
	id := first(t, x, "one").ID
	check(t, x.Merge(t.Context(), "", "shop"))
	same(t, len(hitsFor(t, x, Query{Text: "kiwi", Project: "shop"})), 4)
	same(t, first(t, x, "one").ID, id)

	moved := said("moved", "kiwi three", "kiwi five")
	check(t, x.Sync(t.Context(), moved, moved.ref(), "a new clone"))
	projects, err := x.Projects(t.Context())
	check(t, err)
	same(t, projects, []string{"shop"})
}
