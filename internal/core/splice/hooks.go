package splice

import "slices"

// HookGroup is one handler of ours, and when the host runs it.
type HookGroup struct {
	Event string
	// Matcher is left out of the file when empty.
	Matcher string
	// Handler encodes as an object with a "command".
	Handler any
}

// Hooks is the edit that installs handlers in the settings shape that Claude Code,
// Codex and Gemini CLI share:
//
//	{"hooks": {"Event": [{"matcher": "...", "hooks": [{"type": "command", "command": "..."}]}]}}
//
// ours tells our commands, old and new, from the user's. Ours are updated in place
// and new groups go last, because Codex ties its trust in a hook to its position.
func Hooks(path string, groups []HookGroup, ours func(command string) bool) Edit {
	return Edit{
		Path:   path,
		About:  "hooks",
		Add:    func(doc []byte) ([]byte, error) { return syncHooks(doc, groups, ours) },
		Remove: func(doc []byte) ([]byte, error) { return syncHooks(doc, nil, ours) },
	}
}

// installed is where one handler of ours stands in a file.
type installed struct {
	event, matcher string
	group, index   int
	alone, kept    bool
}

func findHandlers(root *node, ours func(string) bool) []installed {
	var found []installed
	events := root.find("hooks")
	for i, event := range events.children('{') {
		if events.index(event.key) != i {
			continue
		}
		for g, group := range event.value.children('[') {
			handlers := group.value.find("hooks").children('[')
			for h, handler := range handlers {
				if command := handler.value.find("command").text(); command != "" && ours(command) {
					found = append(found, installed{
						event: event.key, matcher: group.value.find("matcher").text(),
						group: g, index: h, alone: len(handlers) == 1,
					})
				}
			}
		}
	}
	return found
}

// syncHooks makes our handlers in doc be exactly those wanted.
func syncHooks(doc []byte, wanted []HookGroup, ours func(string) bool) ([]byte, error) {
	e := edit(doc)
	found := findHandlers(e.root, ours)
	wanted = slices.Clone(wanted)
	// The second pass changes matchers, which only a group that is all ours allows.
	for _, rematch := range []bool{false, true} {
		wanted = slices.DeleteFunc(wanted, func(w HookGroup) bool {
			i := slices.IndexFunc(found, func(f installed) bool {
				return !f.kept && f.event == w.Event && (f.matcher == w.Matcher || rematch && f.alone)
			})
			if i >= 0 {
				found[i].kept = true
				e.updateHandler(found[i], w)
			}
			return i >= 0
		})
	}
	for _, w := range wanted {
		e.add(struct {
			Matcher string `json:"matcher,omitempty"`
			Hooks   []any  `json:"hooks"`
		}{w.Matcher, []any{w.Handler}}, "hooks", w.Event)
	}
	for _, f := range slices.Backward(found) {
		if f.kept {
			continue
		}
		path := []any{"hooks", f.event, f.group, "hooks", f.index}
		if len(e.root.find(path[:4]...).children('[')) == 1 {
			path = path[:3]
		}
		e.remove(path...)
	}
	return e.result()
}

func (e *editor) updateHandler(f installed, w HookGroup) {
	e.set(w.Handler, "hooks", f.event, f.group, "hooks", f.index)
	switch w.Matcher {
	case f.matcher:
	case "":
		e.remove("hooks", f.event, f.group, "matcher")
	default:
		e.set(w.Matcher, "hooks", f.event, f.group, "matcher")
	}
}
