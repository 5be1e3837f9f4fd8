package work

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

const longestTask = 120

// readTasks takes the agent's task list as it now stands.
func (f *folder) readTasks() {
	var (
		tasks []event.Task
		// changed holds the exchange and entry in which each task last changed.
		changed = map[event.Task]func(Item) *Item{}
		lastIn  *exchange
	)
	for _, x := range f.exchanges {
		for i := range x.entries {
			if e := &x.entries[i]; e.Kind == event.Plan {
				tasks, lastIn = ledger.WithPlan(tasks, e), x
				for _, task := range tasks {
					if changed[task] == nil {
						changed[task] = func(item Item) *Item { return f.add(x, e, item) }
					}
				}
			}
		}
	}
	// A list that was left behind when the work was committed or published says nothing of what comes next.
	shipped := f.Waiting && lastIn != nil && slices.ContainsFunc(f.exchanges[lastIn.index+1:], func(x *exchange) bool { return x.receipted })
	var later []string
	for _, task := range tasks {
		if task.Status == event.TaskDropped {
			continue
		}
		item := changed[task](Item{Kind: Open, Text: prose.Line(task.Text, longestTask), Voice: Agent, topics: substance(task.Text)})
		item.cues = item.with(tasked).withIf(current, lastIn.index >= f.inHand)
		switch {
		case task.Status == event.TaskDone:
			item.Kind, item.Label = Done, "ticked off"
		case !item.has(current) || shipped || f.isForgotten(item):
		case task.Status == event.TaskActive:
			f.Next = append(f.Next, item.Text)
		default:
			later = append(later, item.Text)
		}
	}
	f.Next = append(f.Next, later...)
}

// readReceipts takes commits, pull requests and issues from the output of the commands that made them.
func (f *folder) readReceipts() {
	var (
		bySubject = map[string]*Item{}
		head      *Item // the latest commit
	)
	for _, x := range f.exchanges {
		if !x.receipted {
			continue
		}
		creating := false // a slow command's output may come with a later call
		for _, step := range x.entries.Steps() {
			creating = strings.Contains(step.Call.Text, " create") || creating && step.Call.Text == ""
			for _, receipt := range receiptsOf(step, creating) {
				item := f.add(x, step.Result, Item{Kind: Done, Text: prose.Line(receipt, longestNote), Voice: Tool, topics: substance(receipt)})
				if item.cues = item.withIf(current, x.index >= f.inHand); x.isUndone() && x.next.opening.has(undoes) {
					item.Status = Replaced
				}
				_, subject, _ := strings.Cut(strings.TrimPrefix(receipt, "commit "), " ") // after the hash
				if amended := bySubject[subject]; amended != nil && subject != "" {
					amended.Status = Replaced
				}
				if bySubject[subject] = item; strings.HasPrefix(receipt, "commit") {
					if head != nil && strings.Contains(step.Call.Text, "--amend") {
						head.Status = Replaced
					}
					head = item
				}
			}
		}
	}
}

func receiptsOf(step ledger.Step, creating bool) (receipts []string) {
	if step.Result == nil || step.Result.Denied || step.Call.ToolKind != event.ToolShell && !creating {
		return nil
	}
	command, committed := step.Call.Text, false
	for line := range strings.Lines(step.Result.Receipt) {
		switch line = strings.TrimSpace(line); {
		case !strings.HasPrefix(line, "https://"):
			if step.Call.Receipt != "" || prose.ContainsAny(command, "commit", "cherry-pick", "revert", "merge") {
				receipts, committed = append(receipts, "commit "+line), true
			}
		case creating:
			receipts = append(receipts, "opened "+line)
		}
	}
	if !committed && step.Call.Receipt != "" && !step.Result.Failed && step.Result.Text == "" {
		receipts = append(receipts, "commit, "+step.Call.Receipt)
	}
	return receipts
}

// EditedFiles lists what the agent's calls changed, and what git showed that its scripts did, the most recent last.
func EditedFiles(span ledger.Span, dir string) []string {
	var (
		files []string
		// dirty is what git showed before the agent had run anything that could have changed it.
		dirty = map[string]bool{}
		// known holds the names of the first so many files.
		known, named = map[string]bool{}, 0
		hasRun       bool
	)
	for _, step := range span.Steps() {
		call := step.Call
		if !step.Failed() {
			files = append(files, call.Edited...)
		}
		if call.ToolKind != event.ToolShell || step.Result == nil {
			continue
		}
		shows := call.Receipt != "" || prose.ContainsAny(call.Text, "git status", "git commit") || strings.HasSuffix(call.Text, "git diff --stat")
		if !shows || prose.ContainsAny(call.Text, "git -C", "git log", "git show", "git pull", "git merge") {
			hasRun = hasRun || !onlyLooks(call.Text)
			continue
		}
		for _, file := range step.Result.Edited {
			for ; named < len(files); named++ {
				known[path.Base(filepath.ToSlash(files[named]))] = true
			}
			if dirty[file] = dirty[file] || !hasRun; !dirty[file] && !known[path.Base(file)] {
				files = append(files, path.Join(filepath.ToSlash(dir), file))
			}
		}
	}
	seen := make(map[string]bool, len(files))
	slices.Reverse(files)
	files = slices.DeleteFunc(files, func(file string) bool {
		again := seen[file] || file == ""
		seen[file] = true
		return again
	})
	slices.Reverse(files)
	return files
}

// onlyLooks reports whether a command starts with a program that changes no file of the project.
func onlyLooks(command string) bool {
	return prose.HasAnyPrefix(command+" ", "git ", "gh ", "ls ", "cat ", "rg ", "grep ", "find ", "head ", "tail ", "wc ", "pwd ", "echo ", "sed -n ", "which ", "nl ")
}

// findChecks keeps the test command that passed most often, which says both how the work is checked and that it held.
func findChecks(f *folder) {
	var (
		passes = map[string]int{}
		best   ledger.Step
		in     *exchange
	)
	for _, x := range f.near {
		for _, step := range x.entries.Steps() {
			if _, isCheck := attempt(step.Call); isCheck && step.Result != nil && !step.Failed() && step.Result.Text == "" && len(step.Call.Text) < longestTask {
				command := commandOf(step.Call)
				if passes[command]++; best.Call == nil || passes[command]*len(command) >= passes[commandOf(best.Call)]*len(commandOf(best.Call)) {
					best, in = step, x
				}
			}
		}
	}
	if best.Call != nil {
		f.add(in, best.Result, Item{Kind: Done, Text: "passed: " + prose.Line(commandOf(best.Call), longestTask), Voice: Tool})
	}
}

// commandOf leaves out where a command's output went.
func commandOf(call *ledger.Entry) string {
	command, _, _ := strings.Cut(call.Text, " 2>&1")
	command, _, _ = strings.Cut(command, " | ")
	return command
}
