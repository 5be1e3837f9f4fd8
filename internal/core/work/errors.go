package work

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

const (
	// recentResults is how many results a failure outlasts. After that the agent has worked around it.
	recentResults = 5
	// recentChecks is the same in exchanges, for a test or build that has not been run again.
	recentChecks = 3
	longestFault = 260
)

// findErrors keeps the failures that still block the goal: those that the user has just pasted, and the agent's latest.
func (f *folder) findErrors() {
	for _, x := range f.exchanges[f.inHand:] {
		if fault := firstFault(x.prompt.Text); fault != "" && !x.over && (f.Goal == nil || !strings.Contains(f.Goal.Text, fault)) {
			voice, name := speaker(x.prompt.Author)
			f.add(x, x.prompt, Item{Kind: Error, Text: prose.Line(fault, longestFault), Voice: voice, Name: name}).Need = sure
		}
	}
	results, editedSince, merged, settled := 0, false, false, map[string]bool{}
	for _, x := range slices.Backward(f.exchanges[max(0, len(f.exchanges)-recentChecks):]) {
		for _, step := range slices.Backward(x.entries.Steps()) {
			if step.Result == nil || step.Result.Denied || step.Call.Nested {
				continue
			}
			results++
			editedSince = editedSince || step.Call.ToolKind == event.ToolEdit && x.final != nil
			what, isCheck := attempt(step.Call)
			fault := faultIn(step)
			recent := results <= recentResults && (x.next == nil || x.index >= f.inHand)
			conflicts := strings.HasPrefix(fault, "CONFLICT ") && !merged && !x.over
			if !settled[what] && fault != "" && (recent || isCheck && !editedSince || conflicts) {
				f.add(x, step.Result, Item{Kind: Error, Text: prose.Line(fault, longestFault), Answers: Describe(step.Call, f.Given.Dir), Voice: Tool}).Need = sure
			}
			settled[what], merged = true, merged || prose.ContainsAny(step.Call.Text, "git add", "git commit", "--continue", "--abort")
		}
	}
}

// attempt names what a call tried, so that a later try of the same thing settles it. Any test run or build settles another.
func attempt(call *ledger.Entry) (what string, isCheck bool) {
	if call.ToolKind != event.ToolShell {
		return call.Tool, false
	}
	command, _, _ := strings.Cut(call.Text, "<<") // what follows is a document
	words := strings.FieldsFunc(command, func(r rune) bool { return !unicode.IsLetter(r) })
	if !onlyLooks(call.Text) && slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"test", "tests", "pytest", "vitest", "jest", "build", "vet", "tsc", "lint", "check", "typecheck", "make"}, word)
	}) {
		return "check", true
	}
	return strings.Join(words[:min(len(words), 2)], " "), false
}

// faultIn gives what went wrong in a step. It gives nothing for a slip of the agent's own, which its next call mends.
func faultIn(step ledger.Step) string {
	text := strings.TrimSpace(step.Result.Text)
	switch kind := step.Call.ToolKind; {
	case kind == event.ToolEdit || kind == event.ToolRead || kind == event.ToolPlan || kind == event.ToolOwn:
		return ""
	case !step.Result.Failed && (kind != event.ToolShell || onlyLooks(step.Call.Text) && !strings.HasPrefix(step.Call.Text, "git ")):
		return "" // it showed a file that holds such words
	case prose.ContainsAny(strings.ToLower(text), "unknown flag", "unknown option", "unknown command", "unrecognized", "usage:", "does not exist", "sibling tool call", "<tool_use_error>"),
		kind == event.ToolShell && prose.ContainsAny(text, "No such file", "no such file") && onlyLooks(step.Call.Text):
		return ""
	}
	if code, rest, _ := strings.Cut(text, "\n"); strings.HasPrefix(code, "Exit code ") {
		return strings.TrimSpace(rest)
	}
	return text
}

// firstFault gives the lines of a pasted log that tell of a failure.
func firstFault(text string) string {
	return strings.Join(shell.ReadOutput([]byte(text)).Faults, " ")
}

// Describe names a call on one line.
func Describe(call *ledger.Entry, dir string) string {
	const longest = 80
	switch {
	case call.Text != "":
		return "`" + prose.Line(call.Text, longest) + "`"
	case call.Path != "":
		return prose.Line(call.Tool+" "+Relative(call.Path, dir), longest)
	}
	return prose.Line(call.Tool, longest)
}

// Relative gives a file's path from dir, if it is inside, on one line.
func Relative(file, dir string) string {
	file, dir = strings.ReplaceAll(file, `\`, "/"), strings.ReplaceAll(dir, `\`, "/")
	if dir != "" {
		file = strings.TrimPrefix(file, strings.TrimSuffix(dir, "/")+"/")
	}
	return prose.Line(path.Clean(file), len(file))
}
