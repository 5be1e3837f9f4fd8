package brief

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
)

func substantial(w ledger.Words) bool { return len(w.Text) >= 16 }

// opening finds the first request, past any greetings.
func opening(prompts []ledger.Words) (ledger.Words, bool) {
	const greetings = 4
	asks := func(w ledger.Words) bool {
		return substantial(w) || strings.Contains(w.Text, " ") && !strings.HasPrefix(w.Text, "/") && !typed.Filler(w.Text)
	}
	if i := slices.IndexFunc(prompts[:min(len(prompts), greetings)], asks); i >= 0 {
		return prompts[i], true
	}
	if i := slices.IndexFunc(prompts, func(w ledger.Words) bool { return w.Text != "" }); i >= 0 {
		return prompts[i], true
	}
	return ledger.Words{}, false
}

// inHand finds the request that set the present task: the owner's latest change of task, else the opening one.
func inHand(prompts []ledger.Words) (ledger.Words, bool) {
	for _, w := range slices.Backward(prompts) {
		if !w.Author.Guest && substantial(w) && changesTask(w.Text) {
			return w, true
		}
	}
	return opening(prompts)
}

// changesTask reports whether a message announces, near its start, that the work is now something else.
func changesTask(text string) bool {
	const near = 200
	text = strings.ToLower(text[:min(len(text), near)])
	for _, phrase := range [...]string{"new task", "next task", "different task", "another task", "new goal", "new topic", "change of task"} {
		before, after, found := strings.Cut(text, phrase)
		// "add a new task to the queue" announces nothing.
		before = strings.TrimRight(before, " ")
		starts := before == "" || strings.ContainsAny(before[len(before)-1:], ".,;:!?\n") || slices.Contains([]string{"ok", "now", "ok now", "ok, now"}, before)
		if after = strings.TrimLeft(after, " "); found && starts && (strings.IndexAny(after, ":,.-—\n") == 0 || strings.HasPrefix(after, "is ")) {
			return true
		}
	}
	return false
}
