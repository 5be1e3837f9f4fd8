package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/footprint"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// The ways to rescue a session.
const (
	ByCopy    = "copy"
	ByCompact = "compact"
	ByReset   = "reset"
	ByHandoff = "handoff"
)

// Rescue is the plan for a stuck session and, once carried out, its result.
type Rescue struct {
	// Stuck is null, and the rest is empty, for a session that needs no rescue.
	Stuck *gauge.Cause `json:"stuck"`
	// Diagnosis is the cause in words.
	Diagnosis string `json:"diagnosis,omitzero"`
	Original  string `json:"original"`
	Method    string `json:"method,omitzero"`
	// Spilled is what leaves the copy, and Orphans the ids of the calls that are mended.
	Spilled []footprint.Part `json:"spilled"`
	Orphans []string         `json:"orphans"`

	// ID and Path name the session in which the work goes on. They are null if it has yet to be started.
	ID      *string `json:"id"`
	Path    *string `json:"path"`
	Handoff string  `json:"handoff,omitzero"`
	// Command resumes the work.
	Command string `json:"command,omitzero"`

	session *Session
	cure    policy.Cure
}

// NeedsConsent reports whether the plan has the host change the session itself.
func (r *Rescue) NeedsConsent() bool { return r.Method == ByCompact || r.Method == ByReset }

// PlanRescue works out how to get a session going again. It changes nothing.
func (e *Engine) PlanRescue(ctx context.Context, ref host.Ref) (*Rescue, error) {
	s, err := e.open(ctx, ref, readerPatience, true)
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.outlined = true // stuck sessions are the largest
	if err := s.catchUp(ctx, true); err != nil {
		return nil, err
	}
	subject := s.Subject()
	health := policy.Assess(subject)
	r := &Rescue{Stuck: known(health.Stuck), Original: ref.ID, Spilled: []footprint.Part{}, Orphans: []string{}, session: s}
	if r.Stuck == nil {
		return r, nil
	}
	r.cure = policy.Prescribe(subject, &health, s.Ledger)
	r.Diagnosis = policy.Diagnose(s.State.Refusal)
	_, copies := s.Adapter.(host.Copier)
	if r.cure.Reasoning {
		_, copies = s.Adapter.(host.Forgetter)
	}
	switch _, revives := s.Adapter.(host.Reviver); {
	case copies && r.cure.Found() && !r.ofSubagent():
		r.Method, r.Orphans = ByCopy, append(r.Orphans, slices.Sorted(maps.Keys(r.cure.Orphans))...)
		for _, e := range r.cure.Spill {
			r.Spilled = append(r.Spilled, footprint.Part{Name: Footprint(s).Describe(e), Tokens: e.Tokens, Bytes: e.Bytes, Count: 1})
		}
	case revives && !r.cure.Found() && (health.Stuck == gauge.CauseTokens || health.Stuck == gauge.CauseBytes):
		r.Method = ByCompact
	case revives: // a compaction would keep what is at fault, or fail on it
		r.Method = ByReset
	default:
		r.Method = ByHandoff
	}
	return r, nil
}

func (r *Rescue) ofSubagent() bool { return r.session.State.Facts.Role == event.RoleSubagent }

// Plan says what is wrong and what will be done, line by line.
func (r *Rescue) Plan() []string {
	if r.Stuck == nil {
		return []string{"Session " + r.Original + " is not stuck."}
	}
	lines := []string{"Session " + r.Original + " is stuck: " + r.Diagnosis + "."}
	switch {
	case r.NeedsConsent():
		return append(lines, "Plan: save a handoff, have the host "+r.Method+" the session, and restore the task and rules in its next turn.")
	case r.Method == ByHandoff && r.ofSubagent():
		return append(lines, "Plan: save a handoff, since a sub-agent cannot be resumed by itself. Give it to the parent session, or to a new one.")
	case r.Method == ByHandoff:
		return append(lines, "Plan: save a handoff for a new session, since no repair of this one is known to work.")
	}
	lines = append(lines, "Plan: write a copy, and leave the original as it is.")
	for _, part := range r.Spilled {
		lines = append(lines, "  move to disk: "+part.Name+" ("+prose.Size(part.Bytes)+")")
	}
	for _, id := range r.Orphans {
		lines = append(lines, "  mend the call "+id)
	}
	for _, e := range r.cure.Torn {
		lines = append(lines, "  mend the text: "+Footprint(r.session).Describe(e))
	}
	if r.cure.Reasoning {
		lines = append(lines, "  leave out the model's earlier reasoning")
	} else if *r.Stuck == gauge.CauseUnknown && r.cure.Torn == nil {
		lines = append(lines, "This is a guess. If the copy is refused too, rescue the copy.")
	}
	return lines
}

// Outcome says how to go on, once the plan has been carried out.
func (r *Rescue) Outcome() (lines []string) {
	if r.Handoff != "" {
		lines = append(lines, "The handoff is in "+r.Handoff)
	}
	switch {
	case r.Command != "":
		lines = append(lines, "Continue with:", "  "+r.Command)
	case r.NeedsConsent():
		lines = append(lines, "Done. Send the next message as usual.")
	}
	return lines
}

// rescuedTo names where the work went on, if nothing has happened in the session since it was left.
func (s *Session) rescuedTo() string {
	for _, deed := range slices.Backward(s.record.Deeds) {
		if deed.Verb == "rescue" && deed.Detail != "" && !deed.At.Before(s.State.Updated.Truncate(time.Second)) && s.State.Refusal != nil {
			return deed.Detail
		}
	}
	return ""
}

// Rescue carries a plan out. It never writes the host's records.
func (e *Engine) Rescue(ctx context.Context, r *Rescue) error {
	s := r.session
	switch r.Method {
	case "":
		return nil
	case ByCopy:
		return r.copy(ctx)
	}
	err := e.Edit(ctx, s.Ref, func(s *Session) (err error) {
		if r.NeedsConsent() {
			s.record.Memo.Heard.Rescued = append(s.record.Memo.Heard.Rescued, s.State.Cycle()+1)
		}
		if r.Method == ByHandoff && r.ofSubagent() { // its task is not the project's, for the next session to resume
			s.adoptTask(ctx)
			r.Handoff, _, err = s.Scribe().HandOver(s.Adapter)
		} else {
			r.Handoff, err = s.Scribe().saveHandoff(ctx, r.Method != ByHandoff)
		}
		if r.NeedsConsent() {
			s.did("rescue", r.Method, "")
		} else if err == nil {
			s.did("rescue", r.Method, r.Handoff)
		}
		return err
	})
	if err != nil {
		return err
	}
	if r.Method == ByHandoff {
		r.Command, _ = s.Scribe().launch(s.Adapter, r.Handoff) // without a command, the file is still there to paste
		return nil
	}
	if err := s.Adapter.(host.Reviver).Revive(ctx, s.Ref, r.Method == ByReset); err != nil {
		undo := e.Edit(ctx, s.Ref, func(s *Session) error {
			s.record.Memo.Heard.Rescued = slices.DeleteFunc(s.record.Memo.Heard.Rescued, func(cycle int) bool { return cycle > s.State.Cycle() })
			return nil
		})
		return errors.Join(fmt.Errorf("%s did not %s the session; the handoff is in %s: %w", s.Info.Title, r.Method, r.Handoff, err), undo)
	}
	r.ID, r.Path = &s.Ref.ID, &s.Ref.Path
	return nil
}

// adoptTask puts a sub-agent's task in its ledger as a guest's request. No person typed it, so the ledger has not kept it.
func (s *Session) adoptTask(ctx context.Context) {
	const longest = 8000
	if slices.ContainsFunc(s.Ledger.Entries, func(e ledger.Entry) bool { return e.Kind == event.Prompt }) {
		return
	}
	ctx, found := context.WithCancel(ctx)
	defer found()
	_ = s.Adapter.Read(ctx, s.Ref, new(host.Cursor), func(ev *event.Event) { // it ends by being cancelled
		if ev.Kind != event.Injected || ev.Text == "" || ctx.Err() != nil {
			return
		}
		if i := slices.IndexFunc(s.Ledger.Entries, func(e ledger.Entry) bool { return e.Kind == ev.Kind && e.ID == ev.ID }); i >= 0 {
			e := &s.Ledger.Entries[i]
			e.Kind, e.Text, e.Author = event.Prompt, redact.Excerpt(ev.Text, longest), event.Author{Name: "the parent agent", Guest: true}
		}
		found()
	})
}

func (r *Rescue) copy(ctx context.Context) error {
	s := r.session
	chosen := map[string]*ledger.Entry{}
	for _, e := range r.cure.Spill {
		chosen[e.ID] = e
	}
	freed := map[string]int{} // by id, for a host may store an item twice
	swap := func(ev *event.Event, original func() []host.Attachment) (string, bool, error) {
		e := chosen[ev.ID]
		if e == nil {
			return "", false, nil
		}
		moved, err := spill(s, ev, original)
		freed[e.ID] = e.Tokens
		const preview, words = 400, 8000
		if e.Kind == event.Prompt {
			return moved.note("This message was too large to send whole", words), err == nil, err
		}
		return moved.note("This was too large to send, and was moved out of the conversation", preview), err == nil, err
	}
	repair := host.Repair{Swap: swap, Orphans: r.cure.Orphans, DropReasoning: r.cure.Reasoning, Freed: func() (total int) {
		for _, tokens := range freed {
			total += tokens
		}
		return total
	}}
	// A host compacts as it tries to recover, and no hook may have been there to restore the task. An encrypted summary goes with the reasoning.
	if s.State.Live.Compacted && (!s.record.Memo.Begun || r.cure.Reasoning) {
		repair.Note = brief.Anchor(s.Material())
	}
	copied, command, err := s.Adapter.(host.Copier).Copy(ctx, s.Ref, repair)
	if err != nil {
		return fmt.Errorf("write the copy: %w", err)
	}
	r.ID, r.Path, r.Command = &copied.ID, &copied.Path, command
	return errors.Join(s.engine.Store.NoteCopy(copied.Path), s.engine.edit(ctx, s.Ref, false, func(s *Session) error {
		s.did("rescue", ByCopy, copied.ID)
		return nil
	}))
}

// HandOver writes the handoff to a private file that expires, and gives the command that starts another host with it.
func (s Scribe) HandOver(to host.Adapter) (path, command string, err error) {
	text := brief.Mark + "Continue the work that this handoff describes.\n\n" + brief.Handoff(s.Material())
	path = filepath.Join(s.engine.Store.Path(storage.Spills), storage.Key(s.Ref.Host, s.Ref.ID), storage.Key("handoff", text)+".md")
	if command, err = s.launch(to, path); err != nil {
		return "", "", err
	}
	return path, command, storage.Replace(path, []byte(text))
}

func (s Scribe) launch(to host.Adapter, file string) (string, error) {
	if to.Info().Launch == "" {
		return "", fmt.Errorf("%s cannot be started with a first message; paste what `ctxkeel handoff` prints", to.Info().Title)
	}
	command := to.Info().Launch + `"$(cat ` + host.Quote(file) + `)"`
	if dir := s.dir(); !storage.Touched(dir).IsZero() && !disk.Same(dir, s.engine.Dir) && !strings.ContainsFunc(dir, unicode.IsControl) {
		command = host.InFolder(dir, command)
	}
	return command, nil
}
