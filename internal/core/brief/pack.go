package brief

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
)

// A part is one heading of a brief, with the items that go under it.
type part struct {
	heading string
	takes   func(*work.Item) bool
}

// A page is items chosen to fill some room. Those of one message that fall under one heading share a line.
type page struct {
	parts []part
	// label starts an item's line.
	label  func(*work.Item) string
	items  []*work.Item
	chosen map[*work.Item]bool
}

// line identifies one line of a page, or with no message its heading.
type line struct {
	part, message int
	speaker       string
}

func (p *page) lineOf(item *work.Item) line {
	at := line{part: slices.IndexFunc(p.parts, func(candidate part) bool { return candidate.takes(item) }), message: item.Message, speaker: item.Speaker() + item.Label}
	if item.Answers != "" { // what it answers must not seem to cover its neighbours
		at.speaker += item.Text
	}
	return at
}

// fill chooses the items that give the most need for their room, and counts the instructions that it must leave out.
func (p *page) fill(items []*work.Item, room int) (left int) {
	const (
		// offset is added to a size in ranking, or fragments would win on price.
		offset = 50
		// leastNeed keeps out what would only fill the room.
		leastNeed, likely = 0.04, 0.5
	)
	p.chosen = map[*work.Item]bool{}
	p.items = slices.DeleteFunc(slices.Clone(items), func(item *work.Item) bool { return item.Need < leastNeed || p.lineOf(item).part < 0 })
	worth := func(item *work.Item) float64 { return item.Need / float64(len(item.Text)+len(item.Answers)+offset) }
	order := slices.Clone(p.items)
	slices.Reverse(order) // of two alike, the later
	slices.SortStableFunc(order, func(a, b *work.Item) int { return cmp.Compare(worth(b), worth(a)) })
	opened := map[line]string{} // the lines so far, each with its latest lead-in
	reported := map[string]bool{}
	for _, item := range order {
		if item.Kind == work.Done && item.Voice == work.Agent {
			if reported[item.Under+item.Text] {
				continue
			}
			reported[item.Under+item.Text] = true
		}
		group := slices.DeleteFunc(append([]*work.Item{item}, item.With...), func(member *work.Item) bool {
			return p.chosen[member] || member.Status != work.Live || p.lineOf(member).part < 0
		})
		cost := 0
		for _, member := range group {
			cost += p.cost(member, opened)
		}
		if cost > room {
			if item.Kind == work.Instruction && item.Need >= likely {
				left++
			}
			continue
		}
		room -= cost
		for _, member := range group {
			at := p.lineOf(member)
			p.chosen[member], opened[at], opened[line{part: at.part, message: -1}] = true, member.Under, ""
		}
	}
	return left
}

// cost is the most characters that an item can add.
func (p *page) cost(item *work.Item, opened map[line]string) int {
	at := p.lineOf(item)
	cost := prose.Length(item.Text) + prose.Length(answered(item)) + len(gap)
	under, isOpen := opened[at]
	if !isOpen {
		cost += prose.Length(p.opening(item)) + len(`- ""`+"\n") - len(gap)
	}
	if item.Under != "" && item.Under != under {
		cost += prose.Length(item.Under) + 1
	}
	if _, headed := opened[line{part: at.part, message: -1}]; !headed {
		cost += prose.Length(p.parts[at.part].heading) + 1
	}
	return cost
}

// opening is what stands before an item's quotation mark.
func (p *page) opening(item *work.Item) string {
	if item.Label == "" {
		return p.label(item)
	}
	return p.label(item) + "(" + item.Label + ") "
}

// gap stands between two quotes from one message that were not next to each other.
const gap = " / "

func answered(item *work.Item) string {
	switch {
	case item.Answers == "":
		return ""
	case item.Kind == work.Error:
		return " from " + item.Answers
	}
	return ` (to: "` + item.Answers + `")`
}

// lines writes the chosen items of one part.
func (p *page) lines(part int) string {
	var (
		order  []line
		quotes = map[line][]*work.Item{}
		follow = map[*work.Item]bool{}
	)
	for i, item := range p.items {
		if at := p.lineOf(item); at.part == part && p.chosen[item] {
			if n := len(quotes[at]); n == 0 {
				order = append(order, at)
			} else {
				follow[item] = item.Adjoins && quotes[at][n-1] == p.items[i-1]
			}
			quotes[at] = append(quotes[at], item)
		}
	}
	var out strings.Builder
	for _, at := range order {
		first, words, under := quotes[at][0], "", ""
		for i, item := range quotes[at] {
			if i > 0 && follow[item] && (prose.WithoutBullet(item.Text) != item.Text || strings.ContainsAny(words[len(words)-1:], ".!?:,;") || words[len(words)-1] >= utf8.RuneSelf) {
				words += " "
			} else if i > 0 {
				words += gap
			}
			if item.Under != under && item.Under != "" && !strings.HasSuffix(strings.TrimSpace(words), item.Under) {
				words += item.Under + " "
			}
			words, under = words+item.Text, item.Under
		}
		out.WriteString("- " + p.opening(first) + quote(first.Voice, words) + answered(first) + "\n")
	}
	return out.String()
}

func (p *page) sections(parts ...int) (text string) {
	for _, i := range parts {
		text += section(p.parts[i].heading, p.lines(i))
	}
	return text
}

// quote puts words on one line. A member's cannot close their own quotation marks.
func quote(voice work.Voice, words string) string {
	if words = prose.Line(words, len(words)); voice == work.Member {
		words = strings.ReplaceAll(words, `"`, "'")
	}
	return `"` + words + `"`
}

// named labels an item with its speaker.
func named(item *work.Item) string { return item.Speaker() + ": " }

// numbered labels an item with its message, and with its speaker where the heading cannot tell.
func numbered(item *work.Item) string {
	label := ""
	if item.Message > 0 {
		label = "#" + strconv.Itoa(item.Message) + " "
	}
	if item.Voice == work.Member || item.Voice == work.Owner && item.Kind == work.Open {
		label += named(item)
	}
	return label
}

func ofKind(kinds ...work.Kind) func(*work.Item) bool {
	return func(item *work.Item) bool { return slices.Contains(kinds, item.Kind) }
}

// owners takes what the owner said that still holds.
func owners(item *work.Item) bool {
	return item.Voice == work.Owner && item.Pin == "" && (item.Kind == work.Instruction || item.Kind == work.Decision)
}
