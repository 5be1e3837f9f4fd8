package gemini

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

const planTool = "exit_plan_mode"

// outcome passes on what the person said in answer to a call, and what a sub-agent did in one.
func (r *reader) outcome(call *fastjson.Value, output []byte) {
	switch host.Text(call, "name") {
	case "ask_user":
		var scanner fastjson.Scanner // a hook's note may follow the answers
		if scanner.InitBytes(output); !scanner.Next() {
			return
		}
		for i, question := range call.GetArray("args", "questions") {
			answer := host.Chosen(host.Text(scanner.Value(), "answers", strconv.Itoa(i)), question.GetArray("options"))
			if ev, given := host.Answer(host.Text(question, "question"), answer); given {
				r.send(ev)
			}
		}
	case planTool:
		output := string(output)
		if feedback, given := strings.CutPrefix(output, "Plan rejected. User feedback: "); given {
			feedback, _, _ = strings.Cut(feedback, "\n\nThe plan is stored at: ")
			r.send(event.Event{Kind: event.Prompt, Text: feedback, Aside: true})
		} else if _, rest, found := strings.Cut(output, " stored at: "); found && strings.HasPrefix(output, "Plan approved.") {
			path, _, _ := strings.Cut(rest, "\n")
			r.send(event.Event{Kind: event.Approval, Text: r.plan(path)})
		}
	}
	r.gather(host.Text(call, "agentId"))
}

// plan reads an approved plan, which the CLI keeps beside its sessions or in the project. The path stands in for one that is gone.
func (r *reader) plan(path string) string {
	const longest = 256 << 10
	within := func(dir string) bool { return dir != "" && disk.Inside(dir, path) }
	if filepath.Ext(path) == ".md" && (within(filepath.Dir(chatsOf(r.path))) || within(projectOf(r.path))) {
		if text, err := disk.ReadUpTo(path, longest); err == nil {
			return string(prose.Decode(text))
		}
	}
	return "The plan in " + path
}

// gather passes on the edits and commits in a sub-agent's own file.
func (r *reader) gather(id string) {
	if id == "" || r.seen == nil || strings.ContainsAny(id, `/\`) {
		return
	}
	var parent string
	host.Revisit(r.path, 0, func(header *fastjson.Value) { parent = filepath.Base(host.Text(header, "sessionId")) })
	child := &reader{state: new(state), adapter: r.adapter, emit: func(ev *event.Event) {
		if r.Delegated.Picks(ev, r.seen) {
			r.send(*ev)
		}
	}}
	r.Delegated.Skim(filepath.Join(chatsOf(r.path), parent, id+".jsonl"), child.message, `"write_file"`, `"replace"`)
}

// hint gives what was typed while the agent worked, if a text is the CLI's wrapping of that.
func hint(text string) (string, bool) {
	words, found := strings.CutPrefix(text, "User steering update:\n<user_input>\n")
	words, _, _ = strings.Cut(words, "\n</user_input>")
	return words, found
}
