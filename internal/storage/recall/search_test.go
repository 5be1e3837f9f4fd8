package recall

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// talk makes a session of lines that start with who spoke: U for the user, A for the agent, C for a call and R for its result.
func talk(id string, start time.Time, lines ...string) *transcript {
	s := &transcript{id: id}
	for i, line := range lines {
		ev := event.Event{At: start.Add(time.Duration(i) * time.Minute), Text: line[2:], Kind: event.Prompt}
		switch line[0] {
		case 'A':
			ev.Kind = event.Reply
		case 'C':
			ev.Kind, ev.ID, ev.Tool = event.Call, fmt.Sprint("call", i), event.Tool{Name: "Edit", Input: ev.Text}
		case 'R':
			ev.Kind, ev.ID, ev.Output = event.Result, fmt.Sprint("call", i-1), []byte(ev.Text)
		}
		s.events = append(s.events, ev)
	}
	return s
}

func first(t *testing.T, x *Index, text string) Hit {
	t.Helper()
	hits := hitsFor(t, x, Query{Text: text})
	if len(hits) == 0 {
		t.Fatalf("%q finds nothing", text)
	}
	return hits[0]
}

func TestAHitComesWithItsExchange(t *testing.T) {
	x := newIndex(t, talk("a", minute(0),
		"U hi", "U Add an export of the orders", "A Let me look.", "C export.go", "R wrote kiwi.json",
		"A Should the names be camelCase?", "U no, snake case", "A Changing them.", "A All renamed, and the tests pass.", "U thanks"))
	for text, want := range map[string][2]string{
		"camelCase": {"Add an export of the orders", "no, snake case"},
		"snake":     {"Should the names be camelCase?", "All renamed, and the tests pass."},
		"changing":  {"no, snake case", "All renamed, and the tests pass."},
		"kiwi":      {"Add an export of the orders", ""},
	} {
		hit := first(t, x, text)
		var got [2]string
		for i, turn := range []*Turn{hit.Before, hit.After} {
			if turn != nil {
				got[i] = turn.Excerpt
			}
		}
		testenv.Equal(t, got, want)
		testenv.Equal(t, hit.Title, "Add an export of the orders")
	}
}

func TestWordsOutrankToolsAndRepeatsFold(t *testing.T) {
	s := talk("a", minute(0), "U keep the retry limit at five, whatever the docs say", "U keep the retry limit at nine, whatever the docs say")
	for i := range 5 {
		s.events = append(s.events, talk("", minute(i+2), fmt.Sprintf("C client.go line %d: set the retry limit from the settings of try%d", i, i)).events...)
	}
	s.events = append(s.events, event.Event{Kind: event.Prompt, At: minute(9), Asked: "Which retry limit?", Text: "Three"},
		event.Event{Kind: event.Reply, At: minute(10), Text: "There is no limit."})
	hits := hitsFor(t, newIndex(t, s), Query{Text: "retry limit"})
	var got []string
	for _, hit := range hits {
		got = append(got, fmt.Sprint(hit.Origin, " ", hit.Similar, hit.Missing))
	}
	testenv.Equal(t, got, []string{"user 0 []", "user 0 []", "user 0 []", "tool 4 []", "agent 0 [retry]"})
	testenv.Equal(t, hits[0].Excerpt, "Which retry limit? → Three")
	testenv.Equal(t, FullMatches(hits), 4)
}

func TestWordsNearbyAndInTheSessionCount(t *testing.T) {
	x := newIndex(t,
		talk("near", minute(0), "U we saw a heron", "A Where?", "U by the canal"),
		talk("far", minute(10), "U I saw a heron", "A Oh", "U yes", "A So", "U then the canal froze"),
		talk("alone", minute(20), "U he saw a heron"))
	hits := slices.DeleteFunc(hitsFor(t, x, Query{Text: "the heron at the canal"}), func(h Hit) bool { return !strings.Contains(h.Excerpt, "heron") })
	testenv.Equal(t, excerpts(hits), []string{"we saw a heron", "I saw a heron", "he saw a heron"})
}

func TestAQuestionMayNameATime(t *testing.T) {
	day := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, 12, 0, 0, 0, time.Local)
	}
	x := newIndex(t,
		talk("march", day(2024, 3, 4), "U deployed the shop"), talk("may", day(2024, 5, 2), "U deployed the blog"),
		talk("late may", day(2024, 5, 20), "U deployed the wiki"), talk("next may", day(2025, 5, 9), "U deployed the mail"),
		talk("yesterday", time.Now().AddDate(0, 0, -1), "U deployed the docs"), talk("now", time.Now(), "U deployed the site"))
	for text, want := range map[string]string{
		"what was deployed in march": "march", "What did we deploy on 2 May, 2024?": "may", "deployed May 20th": "late may",
		"deployed in May 2025": "next may", "deployed 2024-03-04": "march", "what did I deploy yesterday": "yesterday", "what may be deployed": "now",
	} {
		if got := first(t, x, text).Session; got != want {
			t.Errorf("%q finds %q, want %q", text, got, want)
		}
	}
}

func TestSinceAndMine(t *testing.T) {
	s := talk("a", minute(0), "U kiwi one", "R kiwi two", "U kiwi three", "A kiwi four", "R kiwi five")
	s.events = append(s.events, event.Event{Kind: event.Prompt, At: minute(6), Text: "kiwi six", Author: event.Author{Guest: true}})
	x := newIndex(t, s)
	for q, want := range map[Query][]string{
		{Since: minute(2)}:             {"kiwi five", "kiwi four", "kiwi six", "kiwi three"},
		{Mine: true}:                   {"kiwi one", "kiwi three"},
		{Mine: true, Since: minute(1)}: {"kiwi three"},
		{Since: minute(7)}:             nil,
	} {
		q.Text = "kiwi"
		testenv.Equal(t, slices.Sorted(slices.Values(excerpts(hitsFor(t, x, q)))), want)
	}
}

func TestAResultIsFoundAndOpenedWhole(t *testing.T) {
	whole := "  " + strings.Repeat("the same line\n", 9000) + "order 7f3a9c21 failed\n"
	x := newIndex(t, talk("a", minute(0), "C log", "R "+whole, "A It failed."), talk("b", minute(0), "C log", "R other"))
	hit := first(t, x, "7f3a9c21")
	result, err := x.Result(t.Context(), hit.Call, Query{Session: "a"})
	testenv.Check(t, err)
	testenv.Equal(t, result.Excerpt == whole, true)
	around, err := x.Around(t.Context(), first(t, x, "it failed").ID, Query{}, 2)
	testenv.Check(t, err)
	testenv.Equal(t, around[0].Excerpt, "Edit log")
	_, err = x.Result(t.Context(), hit.Call, Query{Project: "other"})
	testenv.Equal(t, errors.Is(err, errNoResult), true)
}

func TestOtherProjectsDoNotHideAMatch(t *testing.T) {
	x := newIndex(t, said("old", "kiwi of old"))
	crowd := said("crowd")
	for i := range 1000 {
		crowd.events = append(crowd.events, event.Event{Kind: event.Reply, Text: fmt.Sprint("kiwi ", i)})
	}
	testenv.Check(t, x.Sync(t.Context(), crowd, crowd.ref(), "other"))
	feed(t, x, said("new", "kiwi of today"))
	testenv.Equal(t, len(hitsFor(t, x, Query{Text: "kiwi", Project: "shop"})), 2)
}
