package monitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/ctxkeel/ctxkeel/internal/brief"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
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
	Stuck    *session.Cause `json:"stuck"`
	Original string         `json:"original"`
	Method   string         `json:"method,omitzero"`
	// Spilled is what leaves the copy, and Orphans the ids of the calls that are mended.
	Spilled []brief.Part `json:"spilled"`
	Orphans []string     `json:"orphans"`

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
func (m *Monitor) PlanRescue(ctx context.Context, ref host.Ref) (*Rescue, error) {
	s, err := m.open(ctx, ref, readerPatience, true)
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
	r := &Rescue{Stuck: known(health.Stuck), Original: ref.ID, Spilled: []brief.Part{}, Orphans: []string{}, session: s}
	if r.Stuck == nil {
		return r, nil
	}
	r.cure = policy.Prescribe(subject, &health, s.Ledger)
	culprit := len(r.cure.Spill)+len(r.cure.Orphans) > 0
	_, copies := s.Adapter.(host.Copier)
	switch _, revives := s.Adapter.(host.Reviver); {
	case copies && culprit:
		r.Method, r.Orphans = ByCopy, append(r.Orphans, slices.Sorted(maps.Keys(r.cure.Orphans))...)
		for _, e := range r.cure.Spill {
			r.Spilled = append(r.Spilled, brief.Part{Name: brief.Describe(s.material(), e), Tokens: e.Tokens, Bytes: e.Bytes, Count: 1})
		}
	case revives && culprit: // a compaction would keep the item, or fail on it
		r.Method = ByReset
	case revives:
		r.Method = ByCompact
	default:
		r.Method = ByHandoff
	}
	return r, nil
}

// Rescue carries a plan out. It never writes the host's records.
func (m *Monitor) Rescue(ctx context.Context, r *Rescue) error {
	s := r.session
	switch r.Method {
	case "":
		return nil
	case ByCopy:
		return r.copy(ctx)
	}
	err := m.Edit(ctx, s.Ref, func(s *Session) (err error) {
		if r.NeedsConsent() {
			s.record.Rescued = append(s.record.Rescued, s.State.Cycle()+1)
		}
		s.did("rescue", r.Method, "")
		r.Handoff, err = s.saveHandoff(ctx, r.Method != ByHandoff)
		return err
	})
	if err != nil {
		return err
	}
	if r.Method == ByHandoff {
		r.Command, _ = s.launch(s.Adapter, r.Handoff) // without a command, the file is still there to paste
		return nil
	}
	if err := s.Adapter.(host.Reviver).Revive(ctx, s.Ref, r.Method == ByReset); err != nil {
		undo := m.Edit(ctx, s.Ref, func(s *Session) error {
			s.record.Rescued = slices.DeleteFunc(s.record.Rescued, func(cycle int) bool { return cycle > s.State.Cycle() })
			return nil
		})
		return errors.Join(fmt.Errorf("%s did not %s the session; the handoff is in %s: %w", s.Info.Title, r.Method, r.Handoff, err), undo)
	}
	r.ID, r.Path = &s.Ref.ID, &s.Ref.Path
	return nil
}

func (r *Rescue) copy(ctx context.Context) error {
	s := r.session
	chosen := map[string]*session.Entry{}
	for _, e := range r.cure.Spill {
		chosen[e.ID] = e
	}
	swap := func(ev *session.Event, original func() []host.Attachment) (string, bool, error) {
		e := chosen[ev.ID]
		if e == nil {
			return "", false, nil
		}
		moved, err := s.spill(ev, original)
		const preview, words = 400, 8000
		if e.Kind == session.Prompt {
			return moved.note("This message was too large to send whole", words), err == nil, err
		}
		return moved.note("This was too large to send, and was moved out of the conversation", preview), err == nil, err
	}
	repair := host.Repair{Swap: swap, Orphans: r.cure.Orphans}
	if s.State.Live.Compacted && !s.record.Memo.Begun {
		// A host compacts as it tries to recover, and no hook was there to restore the task.
		repair.Note = brief.Anchor(s.Material())
	}
	copied, command, err := s.Adapter.(host.Copier).Copy(ctx, s.Ref, repair)
	if err != nil {
		return fmt.Errorf("write the copy: %w", err)
	}
	r.ID, r.Path, r.Command = &copied.ID, &copied.Path, command
	file := s.m.copyFile(copied.Path)
	return file.Save(copyNote{Path: copied.Path, Written: store.Touched(copied.Path)})
}

// HandOver writes the handoff to a private file that expires, and gives the command that starts another host with it.
func (s *Session) HandOver(to host.Adapter) (path, command string, err error) {
	text := brief.Mark + "Continue the work that this handoff describes.\n\n" + brief.Handoff(s.Material())
	path = filepath.Join(s.m.spillDir(), store.Key(s.Ref.Host, s.Ref.ID), store.Key("handoff", text)+".md")
	if command, err = s.launch(to, path); err != nil {
		return "", "", err
	}
	return path, command, store.Replace(path, []byte(text))
}

func (s *Session) launch(to host.Adapter, file string) (string, error) {
	if to.Info().Launch == "" {
		return "", fmt.Errorf("%s cannot be started with a first message; paste what `ctxkeel handoff` prints", to.Info().Title)
	}
	command := to.Info().Launch + `"$(cat ` + host.Quote(file) + `)"`
	if dir := s.dir(); !store.Touched(dir).IsZero() && !sameFile(dir, s.m.Dir) && !strings.ContainsFunc(dir, unicode.IsControl) {
		command = host.InFolder(dir, command)
	}
	return command, nil
}
