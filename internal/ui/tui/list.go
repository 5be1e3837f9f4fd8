package tui

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
)

// list is the sessions, filtered, sorted and nested.
type list struct {
	reports []*engine.Report
	filter  string
	order   order
	// unfolded holds the sessions whose quiet sub-agents are shown.
	unfolded map[identity]bool

	rows []row
	// cursor is the selected row. It stays at the top until the user has chosen a session, and then goes with that.
	cursor int
	chosen identity
	// top is the first row on the screen.
	top int
}

type row struct {
	*engine.Report
	// branch is the lines that join a sub-agent to its parent.
	branch string
	// family is the session at the head of its tree.
	family identity
	// folded counts its sub-agents that are not shown.
	folded int
}

type identity struct{ host, id, path string }

func identify(r *engine.Report) identity { return identity{r.Host, r.ID, r.Path} }

type order int

const (
	worstFirst order = iota
	newestFirst
	mostTokens
	largestRequest
	byName
	orders
)

func (o order) String() string {
	return [...]string{"worst first", "newest first", "most tokens", "largest request", "by name"}[o]
}

func (o order) compare(a, b *engine.Report) int {
	switch o {
	case newestFirst:
		return engine.Or(b.Updated).Compare(engine.Or(a.Updated))
	case mostTokens:
		return cmp.Compare(engine.Or(b.Context.Tokens), engine.Or(a.Context.Tokens))
	case largestRequest:
		return cmp.Compare(engine.Or(b.Request.Bytes), engine.Or(a.Request.Bytes))
	case byName:
		return cmp.Compare(strings.ToLower(title(a)), strings.ToLower(title(b)))
	default:
		return fleet.WorstFirst(a, b)
	}
}

// title is how a person knows a session: by its key, or else by its project and the start of its id.
func title(r *engine.Report) string {
	if r.Key != nil {
		return strings.Replace(strings.TrimPrefix(strings.TrimPrefix(*r.Key, "agent:"), "main:"), ":channel:", "#", 1)
	}
	if r.Workspace == nil {
		return shortID(r)
	}
	return filepath.Base(*r.Workspace) + " " + shortID(r)
}

// shortID takes the end of an id that starts with its time, since those of one day all start alike.
func shortID(r *engine.Report) string {
	const length, uuidLength, versionAt = 6, 36, 14
	id := []rune(strings.TrimPrefix(r.ID, "agent-"))
	if len(id) == uuidLength && id[versionAt] == '7' || strings.HasPrefix(r.ID, "ses_") {
		return "…" + string(id[max(0, len(id)-length+1):])
	}
	return string(id[:min(len(id), length)])
}

func verdict(r *engine.Report) string {
	if r.Stuck != nil {
		return "stuck"
	}
	return r.Level.String()
}

func troubled(r *engine.Report) bool {
	return r.Stuck != nil || r.Level > policy.OK || len(r.Signals) > 0
}

func matches(r *engine.Report, words []string) bool {
	if len(words) == 0 {
		return true
	}
	about := []string{
		title(r), r.ID, engine.Or(r.Key), r.Host, engine.Or(r.Model), engine.Or(r.Channel), string(engine.Or(r.Role)),
		filepath.Base(engine.Or(r.Workspace)), verdict(r),
	}
	for _, signal := range r.Signals {
		about = append(about, signal.Kind)
	}
	text := strings.ToLower(strings.Join(about, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

type node struct {
	*engine.Report
	parent   *node
	children []*node
	// lead is the first, in the list's order, of itself and its sub-agents.
	lead *engine.Report
	// wanted says that it, or one of its sub-agents, is to be shown even when folded.
	wanted bool
}

// forest puts each sub-agent under its parent. One whose parent is not listed stands alone.
func forest(reports []*engine.Report) (roots []*node) {
	type name struct{ host, name string }
	nodes, named := make([]node, len(reports)), make(map[name]*node, len(reports))
	for i, r := range slices.Backward(reports) { // the newest holder of a key wins
		nodes[i].Report = r
		named[name{r.Host, r.ID}], named[name{r.Host, r.Ref.Name()}] = &nodes[i], &nodes[i]
	}
	for i := range nodes {
		n := &nodes[i]
		if engine.Or(n.Role) == event.RoleSubagent && n.Parent != nil {
			n.parent = named[name{n.Host, *n.Parent}]
		}
		for up := n.parent; up != nil; up = up.parent {
			if up == n { // damaged records can name a circle
				n.parent = nil
			}
		}
		if n.parent == nil {
			roots = append(roots, n)
		} else {
			n.parent.children = append(n.parent.children, n)
		}
	}
	return roots
}

// rank sorts a level of the forest, so that a sub-agent in trouble lifts its family.
func (l *list) rank(nodes []*node, wanted func(*node) bool) {
	for _, n := range nodes {
		l.rank(n.children, wanted)
		n.lead = n.Report
		if len(n.children) > 0 && l.order != byName && l.order.compare(n.children[0].lead, n.lead) < 0 {
			n.lead = n.children[0].lead
		}
		n.wanted = wanted(n) || slices.ContainsFunc(n.children, func(child *node) bool { return child.wanted })
	}
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Or(l.order.compare(a.lead, b.lead), cmp.Compare(a.ID, b.ID)) })
}

// arrange works out the rows, and finds the chosen session among them.
func (l *list) arrange(now time.Time) {
	const stillWorking = 5 * time.Minute
	words := strings.Fields(strings.ToLower(l.filter))
	roots := forest(l.reports)
	l.rank(roots, func(n *node) bool {
		if len(words) > 0 {
			return matches(n.Report, words)
		}
		return n.parent == nil || troubled(n.Report) || now.Sub(engine.Or(n.Updated)) < stillWorking || identify(n.Report) == l.chosen
	})
	l.rows = l.rows[:0]
	for _, n := range roots {
		if n.wanted {
			l.add(n, identify(n.Report), "", "")
		}
	}
	if i := slices.IndexFunc(l.rows, func(r row) bool { return identify(r.Report) == l.chosen }); i >= 0 || l.chosen == (identity{}) {
		l.cursor = i
	}
	l.cursor = max(0, min(l.cursor, len(l.rows)-1))
}

func (l *list) add(n *node, family identity, branch, indent string) {
	shown := n.children
	if !l.unfolded[family] {
		shown = slices.DeleteFunc(slices.Clone(shown), func(child *node) bool { return !child.wanted })
	}
	l.rows = append(l.rows, row{Report: n.Report, branch: branch, family: family, folded: len(n.children) - len(shown)})
	for i, child := range shown {
		if i == len(shown)-1 {
			l.add(child, family, indent+"└ ", indent+"  ")
		} else {
			l.add(child, family, indent+"├ ", indent+"│ ")
		}
	}
}

// selected gives nil if there are no rows.
func (l *list) selected() *engine.Report {
	if len(l.rows) == 0 {
		return nil
	}
	return l.rows[l.cursor].Report
}

func (l *list) move(by int) {
	if len(l.rows) > 0 {
		l.cursor = max(0, min(l.cursor+by, len(l.rows)-1))
		l.chosen = identify(l.selected())
	}
}

func (l *list) toggle() {
	if len(l.rows) == 0 {
		return
	}
	if l.unfolded == nil {
		l.unfolded = map[identity]bool{}
	}
	l.chosen = l.rows[l.cursor].family
	l.unfolded[l.chosen] = !l.unfolded[l.chosen]
}

// window scrolls no more than it takes to show the cursor, and gives the rows that fit.
func (l *list) window(height int) []row {
	l.top = max(0, min(l.top, l.cursor, len(l.rows)-height), l.cursor-height+1)
	return l.rows[l.top:min(len(l.rows), l.top+height)]
}
