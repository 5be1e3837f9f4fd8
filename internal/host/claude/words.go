package claude

import (
	"cmp"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// The host's own words in messages in the user's role.
const (
	toolLoaded    = "Tool loaded."
	deniedOpening = "The user doesn't want to"
	deniedBecause = "the user said:\n"
	planOpening   = "Implement the following plan:"
)

// root is the branch of a prompt that has no parent.
const root = "root"

// turns is where the prompts that a rewind can move are.
type turns struct {
	// First is the branch of the conversation's first prompt.
	First string `json:"first,omitzero"`
	// Tip is the digest of the latest record's id.
	Tip uint64 `json:"tip,omitzero"`
	// Unanswered is the offset of a later prompt that hangs from the tip and has had no reply yet, or 0.
	Unanswered int64 `json:"unanswered,omitzero"`
	Compacted  bool  `json:"compacted,omitzero"`
}

func (r *reader) user(record *fastjson.Value) {
	content := record.Get("message", "content")
	blocks, answered := content.GetArray(), 0
	for _, block := range blocks {
		if string(block.GetStringBytes("type")) == "tool_result" {
			answered++
			r.result(record, block)
		}
	}
	results := answered > 0
	if results && answered == len(blocks) {
		return
	}
	ev := r.message(record, content)
	// OpenClaw can run this host as its model. The words are then a chat's, and may be anybody's.
	if strings.Contains(ev.Text, "⟦openclaw:ctx⟧") && strings.HasPrefix(host.Text(record, "entrypoint"), "sdk") {
		r.emit(event.Event{Kind: event.Described, Facts: event.Facts{Role: event.RoleSubagent, SharedMemory: true}})
	}
	switch {
	case record.GetBool("isCompactSummary"):
		ev.Kind = event.Summary
	case ev.Text == "" && ev.Images == nil:
		return
	case strings.HasPrefix(ev.Text, "[Request interrupted"):
		r.emit(event.Event{Kind: event.Interrupt})
	case results && ev.Text == toolLoaded:
	default:
		if ev.Aside = results; !ev.Aside { // what is typed when approving a call is stored beside its result
			ev.Branch = r.branchOf(record)
		}
		r.hear(ev, r.byPerson(record))
		return
	}
	r.emit(ev)
}

func (r *reader) message(record, content *fastjson.Value) event.Event {
	return event.Event{Kind: event.Injected, ID: host.Text(record, "uuid"), Text: string(r.joinText(content)), Images: imagesIn(content)}
}

func (r *reader) branchOf(record *fastjson.Value) string {
	if parent := record.Get("parentUuid"); parent != nil && parent.Type() == fastjson.TypeNull && !r.Turns.Compacted {
		return root
	}
	return host.Text(record, "parentUuid")
}

// byPerson reports whether nothing in a record says that the host or a plugin wrote it.
func (r *reader) byPerson(record *fastjson.Value) bool {
	origin := host.Text(record, "origin", "kind")
	return !r.subagent && !record.GetBool("isMeta") && (origin == "" || origin == "human") &&
		host.Text(record, "promptSource") != "system" && host.Text(record, "rowSource") != "hook"
}

// hear emits a message in the user's role as what it is: their words, a report, or the host's text.
func (r *reader) hear(ev event.Event, byPerson bool) {
	words, typed := typedWords(ev.Text)
	if name, args := command(words); name == "/goal" && args != "" {
		words, typed, ev.Goal = args, true, true
		if slices.Contains([]string{"clear", "stop", "off", "reset", "none", "cancel"}, strings.ToLower(args)) {
			words, ev.Aside = "", true
		}
	} else if args != "" { // the host runs this command itself, and no turn follows
		words, typed, ev.Aside = name+" "+args, true, true
	}
	if !byPerson || !typed || words == "" && ev.Images == nil && !ev.Goal {
		ev.Aside, ev.Goal, ev.Branch = false, false, ""
		subagents{r}.report(ev)
		return
	}
	plan, feedback := carriedPlan(words)
	if plan != "" {
		title, _, _ := strings.Cut(plan, "\n")
		words = planOpening + " " + strings.TrimLeft(title, "# ")
	}
	ev.Kind, ev.Text, ev.Bytes = event.Prompt, words, max(0, len(ev.Text)-len(words)-len(feedback))
	switch {
	case ev.Aside:
		ev.Branch = ""
	case r.Turns.First == "":
		r.Turns.First = ev.Branch
	case host.Hash([]byte(ev.Branch)) == r.Turns.Tip:
		r.Turns.Unanswered = r.cursor.Offset
	default:
		r.Turns.Unanswered = 0
	}
	r.emit(ev)
	if plan != "" {
		r.emit(event.Event{Kind: event.Approval, Text: plan})
	}
	if feedback != "" {
		r.emit(event.Event{Kind: event.Prompt, Text: feedback, Aside: true})
	}
}

// carriedPlan reads the message that opens a session when a plan is approved and the context cleared.
func carriedPlan(words string) (plan, feedback string) {
	plan, carried := strings.CutPrefix(words, planOpening+"\n\n")
	if !carried {
		return "", ""
	}
	plan, feedback, _ = strings.Cut(plan, "\n\nUser feedback on this plan: ")
	plan, _, _ = strings.Cut(plan, "\n\nIf you need specific details from before exiting plan mode")
	return strings.TrimSpace(plan), feedback
}

// restart reads the mark that follows the prompt after a rewind. If that prompt hangs from the tip
// all the same, the host had no earlier parent to give it: the first prompt was rewound.
func (r *reader) restart(record *fastjson.Value) {
	if !record.GetBool("explicit") || host.Text(record, "leafUuid") != "00000000-0000-0000-0000-000000000000" || r.Turns.Unanswered == 0 {
		return
	}
	host.Revisit(r.path, r.Turns.Unanswered, func(prompt *fastjson.Value) {
		ev := r.message(prompt, prompt.Get("message", "content"))
		ev.Branch, ev.Again = r.Turns.First, true
		r.hear(ev, true)
	})
}

// refusal passes on what was said in refusing a call.
func (r *reader) refusal(said string) {
	said, _, _ = strings.Cut(said, "\n\nNote: The user's next message")
	if !strings.HasPrefix(said, "The user wants to clarify these questions.") {
		if words, _ := typedWords(said); words != "" {
			r.emit(event.Event{Kind: event.Prompt, Text: words, Aside: true})
		}
		return
	}
	// The person left a question form to talk about it. The host lists what they had filled in.
	for _, entry := range strings.Split(said, "\n- \"")[1:] {
		if question, answer, answered := strings.Cut(entry, "\"\n  Answer: "); answered {
			r.answer(question, host.Choice(answer, ""))
		}
	}
}

// talked passes on the outcome of a question form or of a plan that was put to the person.
func (r *reader) talked(details *fastjson.Value, output string) {
	for _, question := range details.GetArray("questions") {
		asked := host.Text(question, "question")
		answer := strings.TrimSuffix(host.Text(details, "answers", asked), "(notes only)")
		var parts []string
		for _, each := range details.GetArray("answers", asked) {
			parts = append(parts, host.Chosen(host.Text(each), question.GetArray("options")))
		}
		r.answer(asked, append(parts, host.Chosen(answer, question.GetArray("options")), host.Text(details, "annotations", asked, "notes"))...)
	}
	r.answer("", host.Text(details, "response"))

	if strings.HasPrefix(output, "User has approved your plan") {
		_, shown, _ := strings.Cut(output, "## Approved Plan")
		_, shown, _ = strings.Cut(shown, "\n")
		r.emit(event.Event{Kind: event.Approval, Text: cmp.Or(host.Text(details, "plan"), shown)})
	}
}

func (r *reader) answer(question string, parts ...string) {
	if ev, given := host.Answer(question, parts...); given {
		r.emit(ev)
	}
}

// typedWords takes the host's wrappers off a message in the user's role, and reports whether a person addressed it to the model.
func typedWords(text string) (string, bool) {
	for _, tag := range []string{"system-reminder", "system_instruction", "ide_opened_file", "ide_selection", "ide_diagnostics", "user-prompt-submit-hook"} {
		for found := true; found; {
			text, _, found = cutElement(text, tag)
		}
	}
	text = strings.TrimSpace(text)
	for _, prefix := range []string{
		"<command-name>", "<local-command-", "<bash-", "<task-notification", "<agent-notification", "<teammate-message",
		"<cross-session-message", "<ci-monitor-event", "[Request interrupted", "Operation stopped by hook", "Stop hook feedback",
		"Caveat: The messages below", "Unknown skill: ", "Unknown slash command", "This session is being continued from a previous",
	} {
		if strings.HasPrefix(text, prefix) {
			return text, false
		}
	}
	if strings.HasPrefix(text, "<command-message>") {
		if name, args, found := commandIn(text); found {
			return strings.TrimSpace(name + " " + args), true
		}
	}
	return text, true
}

// command reads the record of a command that is the host's own.
func command(words string) (name, args string) {
	if goal, found := strings.CutPrefix(words, "/goal "); found {
		return "/goal", strings.TrimSpace(goal)
	}
	if strings.HasPrefix(words, "<command-name>") {
		name, args, _ = commandIn(words)
	}
	return name, args
}

func commandIn(text string) (name, args string, found bool) {
	_, name, found = cutElement(text, "command-name")
	_, args, _ = cutElement(text, "command-args")
	return name, strings.TrimSpace(args), found
}

func cutElement(text, tag string) (rest, inner string, found bool) {
	before, after, opened := strings.Cut(text, "<"+tag+">")
	inner, after, closed := strings.Cut(after, "</"+tag+">")
	if !opened || !closed {
		return text, "", false
	}
	return before + after, inner, true
}
