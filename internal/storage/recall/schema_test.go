package recall

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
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
	testenv.Check(t, err)
	path := filepath.Join(t.TempDir(), "recall.sqlite")
	testenv.Check(t, os.WriteFile(path, stored, 0o600))
	x, err := Open(path)
	testenv.Check(t, err)
	defer x.Close()
	testenv.Equal(t, len(hitsFor(t, x, Query{Text: "kiwi", Project: "shop"})), 3)
	testenv.Equal(t, excerpts(hitsFor(t, x, Query{Text: "kiwi", Mine: true})), []string{"the kiwi is ripe"})
	testenv.Equal(t, first(t, x, "ripe").ID, 5)

	sessions := firstRelease()
	feed(t, x, sessions[0], sessions[2])
	finds(t, x, "xylograph")
	added := first(t, x, "zeppelin").ID
	testenv.Equal(t, added > 8, true) // 8 was the forgotten session's
	all, err := x.Around(t.Context(), 3, Query{}, 9)
	testenv.Check(t, err)
	var ids []int64
	for _, hit := range all {
		ids = append(ids, hit.ID)
	}
	testenv.Equal(t, ids, []int64{1, 2, 3, added, 4})
	result, err := x.Result(t.Context(), "call1", Query{})
	testenv.Check(t, err)
	testenv.Equal(t, result.Excerpt, string(sessions[0].events[2].Output))
}

func TestMerge(t *testing.T) {
	x := newIndex(t, said("both", "kiwi one", "kiwi two"), said("moved", "kiwi three"))
	testenv.Check(t, x.Merge(t.Context(), "shop", ""))
	feed(t, x, talk("both", minute(1), "U kiwi two", "U kiwi four"))
	id := first(t, x, "one").ID
	testenv.Check(t, x.Merge(t.Context(), "", "shop"))
	testenv.Equal(t, len(hitsFor(t, x, Query{Text: "kiwi", Project: "shop"})), 4)
	testenv.Equal(t, first(t, x, "one").ID, id)

	moved := said("moved", "kiwi three", "kiwi five")
	testenv.Check(t, x.Sync(t.Context(), moved, moved.ref(), "a new clone"))
	projects, err := x.Projects(t.Context())
	testenv.Check(t, err)
	testenv.Equal(t, projects, []string{"shop"})
}
