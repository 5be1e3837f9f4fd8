// Package written picks the rules that matter most from a rules file. Start at [Critical].
package written

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// maxRule is the length, in characters, of a rule that is worth reciting.
const maxRule = 300

// Rule is one instruction in a rules file.
type Rule struct {
	// Text is verbatim, with wrapped lines joined. An item that depends on the line
	// or heading above it comes after those words, as in "Never: push to main".
	Text, Path string
	Line       int
	Dropped    bool
}

// statement is a list item or sentence, which may be a rule.
type statement struct {
	Rule
	passage
	force  force
	global bool
	// joined says that Text starts with words from above, and unfinished that it
	// leads into a list or code.
	joined, unfinished bool
}

func statements(files []File) []statement {
	var out []statement
	for _, f := range files {
		for _, p := range passages(f.Text) {
			if p.kind == heading && (!speaksForItself(p.text) || forbidsWhatFollows(p.text) || len(words(p.text)) < 3) {
				continue
			}
			line, counted := p.line, 0
			for _, part := range p.parts() {
				line, counted = line+strings.Count(p.text[counted:part.from], "\n"), part.from
				s := p.statement(unwrap(p.text[part.from:part.to]))
				s.Path, s.Line, s.Dropped, s.global = f.Path, line, f.Dropped, f.Global
				s.unfinished = endsInColon(s.Text) || p.opens && part.to == len(p.text)
				if !s.unfinished || len(words(s.Text)) > 4 {
					out = append(out, s)
				}
			}
		}
	}
	return out
}

func (p passage) statement(text string) statement {
	s := statement{Rule: Rule{Text: text}, passage: p, force: forceOf(text)}
	if s.force == describes && p.listsRules() {
		s.force = advises
	}
	if lead := p.context(text); lead != "" {
		s.Text, s.joined = introduce(lead, text), true
		if s.force = max(s.force, forceOf(lead)); lead == p.ban(text) {
			s.force = forbids
		}
	}
	return s
}

// listsRules reports whether the passage is an item of a list that is said to hold rules.
func (p passage) listsRules() bool {
	above := slices.Concat(p.headings, p.leads)
	return p.kind == listItem && len(above) > 0 && !isPointer(p.text) &&
		hasAny(words(above[len(above)-1]), "rules conventions guidelines constraints requirements")
}

func introduce(lead, text string) string {
	if !endsInColon(lead) && !closes(lead) {
		lead += ":"
	}
	return unwrap(lead) + " " + text
}

// parts keeps a short list item whole. It splits all else into sentences, keeping
// one that refers back with the sentence before it.
func (p passage) parts() []span {
	if p.kind == listItem && !p.opens && p.text != "" && utf8.RuneCountInString(p.text) <= maxRule {
		return []span{{0, len(p.text)}}
	}
	var parts []span
	for _, s := range sentences(p.text) {
		text, last := p.text[s.from:s.to], len(parts)-1
		if last >= 0 && refersBack(text) && !endsInColon(text) && utf8.RuneCountInString(p.text[parts[last].from:s.to]) <= maxRule {
			parts[last].to = s.to
		} else {
			parts = append(parts, s)
		}
	}
	return parts
}

func refersBack(text string) bool {
	said := words(text)
	return prose.Among(wordAt(said, 0), "instead otherwise but except unless then") ||
		hasAny(said[:min(len(said), 5)], "it it's they them those that's") ||
		prose.Among(wordAt(said, 0), "this that these") || prose.Among(wordAt(said, len(said)-1), "this that so instead")
}

// File is a rules file's text, in UTF-8 with plain newlines.
type File struct {
	Path, Text string
	// Dropped says that the file is nested or path-scoped, so the host drops it at a compaction.
	Dropped bool
	// Global says that the file is the user's own and not the project's.
	Global bool
}
