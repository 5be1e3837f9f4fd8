package work

import (
	"path"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/shell"
)

// findReversals notes which of these items later words have turned against. A reversal reuses the nouns of
// what it cancels; but a second no, or a second word of a removal, only repeats the first.
func (f *folder) findReversals(items []*Item) {
	for _, later := range f.Items {
		disputes := later.Voice == Owner && later.any(forbids, objects, revises)
		if !disputes && (later.Voice != Agent || !tellsOfUndoing(later.Text)) {
			continue
		}
		for _, item := range items {
			if item.Message >= later.Message {
				continue
			}
			switch shared := countShared(item.topics, later.topics); {
			case disputes && shared >= 2:
				if item.disputed = item.disputed || !item.has(forbids); item.Voice == Owner && later.corrects(item) {
					item.With = append(item.With, later)
				}
			case !disputes && shared >= 3 && !tellsOfUndoing(item.Text):
				item.reworked = true
			}
		}
	}
}

// corrects reports whether the person stopped the agent to change what they had said earlier.
func (item *Item) corrects(earlier *Item) bool {
	return item.has(corrects) && item.has(revises) && share(item.topics, earlier.topics) >= 0.5
}

// isOvertaken reports whether a reversal ends an item. A rule is ended only by its owner's plain word.
func (item *Item) isOvertaken() bool {
	switch item.Voice {
	case Agent:
		return !item.has(tasked) && (item.reworked || item.disputed || item.has(overturned) && item.has(supposes) && !item.has(reports))
	case Owner:
		return item.reworked && item.rating < 2 && !item.any(formAnswer, picks, constrains, qualifies, current)
	default:
		return false
	}
}

// dropDeleted ends what the agent said of a file that it has since deleted or renamed.
func (f *folder) dropDeleted() {
	gone := map[string]int{} // by path, the entry that removed it
	for _, x := range f.near {
		for _, step := range x.entries.Steps() {
			for _, file := range step.Call.Edited {
				delete(gone, f.locate(file))
			}
			if step.Failed() || !prose.ContainsAny(step.Call.Text, "rm ", "mv ") {
				continue
			}
			for _, command := range shell.Parse(step.Call.Text) {
				for _, file := range command.Files {
					if file.Op&(shell.Delete|shell.Move) != 0 {
						gone[f.locate(file.Path)] = step.Call.Seq
					} else if file.Op&shell.Write != 0 {
						delete(gone, f.locate(file.Path))
					}
				}
			}
		}
	}
	for _, item := range f.Live(Done) {
		if item.Voice != Agent || !item.has(closes) || len(gone) == 0 {
			continue
		}
		for word := range strings.FieldsSeq(item.Text) {
			if word = strings.Trim(word, "`.,:()"); len(path.Ext(word)) > 1 && gone[f.locate(word)] > item.Seq {
				item.Status = Replaced
			}
		}
	}
}

func (f *folder) locate(file string) string { return Relative(file, f.Given.Dir) }
