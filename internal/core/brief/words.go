package brief

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
)

// requests quotes the opening request, any change of task, and the latest request.
// It returns the prompts without what it quoted.
func requests(prompts []ledger.Words, room int) (text string, rest []typed.Prompt) {
	rest = make([]typed.Prompt, len(prompts))
	for i, prompt := range prompts {
		rest[i] = typed.Prompt{Text: prompt.Text, Corrects: prompt.Corrects}
	}
	first, ok := opening(prompts)
	if !ok {
		return "", rest
	}
	add := func(label string, w ledger.Words) {
		head, tail := prose.Cut(w.Text, room)
		if rest[w.Number-1].Text = tail; tail != "" {
			head += " […]"
		}
		text += fmt.Sprintf("%s (%s, message %d): %s\n", label, speaker(w.Author), w.Number, quote(w.Author, head))
	}
	add("Opening request", first)
	if task, _ := inHand(prompts); task.Number > first.Number {
		add("Current task", task)
		first = task
	}
	later := prompts[first.Number:]
	if len(later) == 0 {
		return text, rest
	}
	latest := later[len(later)-1]
	for _, w := range slices.Backward(later) {
		if substantial(w) {
			if w.Number != latest.Number {
				add("Last full request", w)
			}
			break
		}
	}
	add("Latest request", latest)
	return text, rest
}

// What a quotation costs beyond its words, in characters.
const ownerOverhead, memberOverhead = 11, 66

// instructions quotes the standing instructions that fit in room, and counts those that do not.
func instructions(prompts []ledger.Words, words []typed.Prompt, room int) (text string, left int) {
	owner, members := slices.Clone(words), make([]typed.Prompt, len(words))
	ownerRoom := room
	for i, prompt := range prompts {
		if prompt.Author.Guest {
			owner[i], members[i], ownerRoom = typed.Prompt{}, words[i], room*3/4
		}
	}
	// The owner chooses first, so that no member can crowd their words out.
	quotes, left := typed.Choose(owner, ownerRoom, ownerOverhead)
	if ownerRoom < room {
		for _, q := range quotes {
			room -= prose.Length(q.Text) + ownerOverhead
		}
		more, moreLeft := typed.Choose(members, room, memberOverhead)
		quotes, left = append(quotes, more...), left+moreLeft
		slices.SortStableFunc(quotes, func(a, b typed.Quote) int { return cmp.Compare(a.Prompt, b.Prompt) })
	}
	var out strings.Builder
	for _, q := range quotes {
		if author := prompts[q.Prompt].Author; author.Guest {
			fmt.Fprintf(&out, "- %s: %s\n", speaker(author), quote(author, q.Text))
		} else {
			fmt.Fprintf(&out, "- #%d %s\n", q.Prompt+1, quote(author, q.Text))
		}
	}
	return out.String(), left
}

// ruleList quotes as many rules as fit in room, preferring the last, and counts the rest.
func ruleList(heading string, rules []Rule, room int) (text string, left int) {
	for i, rule := range slices.Backward(rules) {
		line := `- "` + prose.Line(rule.Text, room/2) + `" (` + prose.Line(rule.Origin, room/4) + ")\n"
		if prose.Length(text)+prose.Length(line) > room {
			left = i + 1
			break
		}
		text = line + text
	}
	return section(heading, text), left
}

func section(heading, body string) string {
	if body == "" {
		return ""
	}
	return heading + "\n" + body
}

// list joins as many of the first items as fit in room.
func list(label string, items []string, room int) string {
	if len(items) == 0 {
		return ""
	}
	text := items[0]
	for i, item := range items[1:] {
		if prose.Length(text)+prose.Length(item) > room {
			text += fmt.Sprintf("; and %d more", len(items)-1-i)
			break
		}
		text += "; " + item
	}
	return label + text + "\n"
}

// fileList names files in the fullest form that fits in room: by path, by folder, then by name alone.
func (m *Material) fileList(files []string, comfortable, room int) string {
	var paths, names, folders []string
	within := map[string][]string{}
	for _, file := range slices.Backward(files) {
		file = m.relative(file)
		folder, name := path.Split(file)
		if slices.Contains(within[folder], name) {
			continue
		}
		if within[folder] == nil {
			folders = append(folders, folder)
		}
		paths, within[folder] = append(paths, file), append(within[folder], name)
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if text := strings.Join(paths, ", "); prose.Length(text) <= comfortable {
		return text
	}
	for i, folder := range folders {
		if folders[i] = folder + strings.Join(within[folder], ", "); len(within[folder]) > 1 && folder != "" {
			folders[i] = folder + "{" + strings.Join(within[folder], ",") + "}"
		}
	}
	if text := strings.Join(folders, ", "); prose.Length(text) <= (comfortable+room)/2 {
		return text
	}
	text, rest := prose.Cut(strings.Join(names, " "), room)
	if rest != "" {
		text += fmt.Sprintf(" and %d more", len(strings.Fields(rest)))
	}
	return text
}
