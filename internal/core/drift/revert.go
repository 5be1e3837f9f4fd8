package drift

import (
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/check"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/typed"
)

const (
	maxEdits     = 24
	maxVersions  = 6
	maxDecisions = 4
)

// reverts remembers what an edit could undo.
type reverts struct {
	// Edits holds a hash of each change of this request: its file, old text and new text. Finished holds those of earlier ones.
	Edits    []uint32 `json:"edits,omitempty"`
	Finished []uint32 `json:"finished,omitempty"`
	// Versions holds the hashes of a file and of what was last written to it whole.
	Versions  [][2]uint32 `json:"versions,omitempty"`
	Decisions []decision  `json:"decisions,omitempty"`
	// Trial says that the agent has called its next edits temporary, and Announced that it has said that it will undo something.
	Trial     bool `json:"trial,omitzero"`
	Announced bool `json:"announced,omitzero"`
}

// decision is a recorded choice of one named thing over another.
type decision struct {
	Quote    string `json:"quote"`
	Chosen   string `json:"chosen"`
	Rejected string `json:"rejected"`
}

// prompt forgets whatever the request, in lower case, may be asking to undo.
func (r *reverts) prompt(request string) {
	for _, change := range r.Edits {
		r.Finished = push(r.Finished, change, maxEdits)
	}
	r.Edits, r.Trial, r.Announced = nil, false, false
	if len(r.Finished) > 0 && (strings.ContainsFunc(request, func(c rune) bool { return c >= 0xC0 && c < 0x2000 || c >= 0x3000 && c < 0xE000 }) ||
		hasWord(request, "revert", "undo", "back", "rollback", "restor", "remov", "delet", "drop", "rid ", "original", "previous", "before", "old ", "instead", "actually",
			"wrong", "worse", "broke", "no ", "no,", "not ", "don", "didn", "doesn", "shouldn", "never", "why", "still", "keep", "leave", "chang", "switch",
			"error", "fail", "bug", "crash", "issue", "regress", "simpl")) {
		r.Finished, r.Versions = nil, nil
	}
	r.Decisions = slices.DeleteFunc(r.Decisions, func(d decision) bool { return hasWord(request, d.Rejected) })
}

func (r *reverts) reply(text string) {
	if text == "" {
		return
	}
	last := text[max(0, len(text)-300):]
	r.Trial = strings.Contains(last, "emporar") || hasWord(last, "experiment", "without the fix", "failing test", "test fails")
	if len(r.Finished) > 0 {
		r.Announced = r.Announced || hasWord(strings.ToLower(ends(text, 1000)), "revert", "undo", "restor", "back", "roll", "remov", "original", "mistake", "wrong", "instead")
	}
	if strings.Contains(text, "ecision:") || strings.Contains(text, "ecided ") || strings.Contains(text, "went with ") {
		r.decide(ends(text, 2000))
	}
}

// remember takes a decision from a call to our own tool.
func (r *reverts) remember(input string) {
	if strings.Contains(input, `"decision"`) {
		for field := range strings.SplitSeq(ends(input, 1000), `"`) {
			r.choose(field)
		}
	}
}

// decide records the sentences that announce a choice.
func (r *reverts) decide(text string) {
	for line := range strings.Lines(text) {
		// Few lines set one thing against another, and reading their sentences costs more than looking.
		if len(line) < 600 && (prose.ContainsAny(line, "instead of ", "rather than ", "decid", "Deci", ", not ")) {
			for _, sentence := range typed.Decisions(line) {
				r.choose(sentence)
			}
		}
	}
}

// choose records "X instead of Y", where each is one name.
func (r *reverts) choose(sentence string) {
	for _, link := range [...]string{" instead of ", " rather than ", ", not ", " over ", " not "} {
		if !strings.Contains(sentence, link) {
			continue
		}
		quote := check.Quote(sentence, 2*maxExcerpt)
		before, after, _ := strings.Cut(strings.ToLower(quote), link)
		if i := strings.LastIndex(before, " for "); i >= 0 {
			before = before[:i]
		}
		rejected, _, _ := strings.Cut(after, " ")
		const marks = "`'\"*.,;:!()"
		d := decision{quote, strings.Trim(before[strings.LastIndexByte(before, ' ')+1:], marks), strings.Trim(rejected, marks)}
		if len(d.Chosen) > 2 && len(d.Rejected) > 2 && d.Rejected != "the" && !slices.Contains(r.Decisions, d) {
			r.Decisions = slices.DeleteFunc(r.Decisions, func(old decision) bool { return old.Rejected == d.Chosen })
			r.Decisions = push(r.Decisions, d, maxDecisions)
		}
		return
	}
}

func (r *reverts) forget(change uint32) {
	r.Edits = slices.DeleteFunc(r.Edits, func(e uint32) bool { return e == change })
}

func (t *Tracker) checkRevert(p *pending, edit *event.Edit, name string) {
	r := &t.Reverts
	from, to := hash(edit.Old), hash(edit.New)
	if edit.Whole {
		if i := slices.IndexFunc(r.Versions, func(v [2]uint32) bool { return v[0] == p.File }); i >= 0 {
			from = r.Versions[i][1]
			r.Versions = slices.Delete(r.Versions, i, i+1)
		}
		r.Versions = push(r.Versions, [2]uint32{p.File, to}, maxVersions)
	}
	if from == to {
		return
	}
	change, opposite := mix(mix(p.File, from), to), mix(mix(p.File, to), from)
	p.Edit = change
	if slices.Contains(r.Finished, opposite) && !r.Trial && !r.Announced && !probe(edit) {
		p.Raised = t.raise(kindRevert, p.File, "an edit to "+t.show(name)+" undid finished work, and nobody asked for that")
	}
	if !r.Trial {
		r.Edits = push(r.Edits, change, maxEdits)
	}
	if len(r.Decisions) == 0 || languageOf(name) == noLanguage && !strings.HasSuffix(name, ".json") && !strings.HasSuffix(name, ".toml") {
		return
	}
	before, after := strings.ToLower(ends(edit.Old, 2000)), strings.ToLower(ends(edit.New, 2000))
	for _, d := range r.Decisions {
		if hasWord(after, d.Rejected) && !hasWord(before, d.Rejected) && !hasWord(after, d.Chosen) && (hasWord(before, d.Chosen) || imports(after, d.Rejected)) {
			p.Raised = t.raise(kindRevert, p.File, "an edit to "+t.show(name)+" brings in "+d.Rejected+`, against the decision "`+d.Quote+`"`)
		}
	}
}

// probe reports whether an edit takes out lines that were added for debugging.
func probe(edit *event.Edit) bool {
	for _, mark := range [...]string{"DEBUG", "debug", "console.", "print", "Print", "Logf", "TEMP", "dbg!"} {
		if strings.Count(edit.Old, mark) > strings.Count(edit.New, mark) {
			return true
		}
	}
	return false
}

// imports reports whether code has an import line that names a module.
func imports(code, module string) bool {
	for line := range strings.Lines(code) {
		if hasWord(line, "import ", "require(") && hasWord(line, module) {
			return true
		}
	}
	return false
}
