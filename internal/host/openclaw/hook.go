package openclaw

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/pilog"
	"github.com/ctxkeel/ctxkeel/internal/host/shim"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// Hook implements [host.Hooks].
func (a *Adapter) Hook(payload []byte) (host.Call, error) {
	call, err := shim.Decode(name, payload, pilog.Tool)
	if err != nil || call.Signal.Moment == "" {
		return call, err
	}
	ref, signal := &call.Ref, &call.Signal
	if signal.Moment == event.Crowded {
		*ref = host.Ref{Host: name}
		signal.Context, err = a.handed(payload)
		return call, err
	}
	if ref.Key == "" {
		return host.Call{}, errors.New("the plugin's signal names no session")
	}
	if ref.Path == "" {
		ref.Path = filepath.Join(a.stateDir(), "agents", agentOf(ref.Key), "agent", databaseName)
	}

	if signal.Event.Kind == event.Prompt {
		keepOwnWords(&signal.Event, signal.Event.Text)
	}
	if prompt := &signal.Event; signal.Moment == event.Prompted && signal.Facts.Channel == "discord" && prompt.ID != "" && isEmbed(ref.Path, prompt.ID) {
		signal.Unsaid = prompt.Text
		keepOwnWords(prompt, "")
	}
	signal.Unrecorded = signal.Moment == event.Compacted // another runtime may have made it
	signal.Facts.Channel = channelName(signal.Facts.Channel)
	signal.Facts = signal.Facts.With(keyFacts(ref.Key))
	if signal.Facts.Role == event.RoleInternal {
		return host.Call{Event: call.Event, Encode: call.Encode}, nil
	}
	if signal.Facts.Role != "" {
		signal.Can &^= event.CanNotify // the channel that it inherits is its parent's
	}
	if ref.ID == "" {
		if ref.ID, err = currentSession(ref.Path, ref.Key); err != nil {
			return host.Call{}, err
		}
	}
	if ref.ID == "" {
		// A chat's first message is checked before its session exists, and so
		// before anything can rule out that groups share its memory.
		ref.ID, signal.Facts.SharedMemory = "new-"+strings.ReplaceAll(ref.Key, ":", "-"), true
	}
	return call, nil
}

// handed reads the history that the gateway wants summarised, as its records would be read.
func (a *Adapter) handed(payload []byte) (messages []event.Message, err error) {
	signal, err := host.Parse(nil, payload)
	var message event.Message
	r := a.newReader(host.Ref{}, new(readState), func(ev *event.Event) {
		if slices.Contains([]event.Kind{event.Prompt, event.Injected, event.Reply, event.Call, event.Result, event.Summary}, ev.Kind) {
			message = append(message, *ev)
			message[len(message)-1].Output = slices.Clone(ev.Output)
		}
	})
	for _, entry := range signal.GetArray("entries") {
		r.entry(entry)
		messages, message = append(messages, message), nil
	}
	return messages, err
}

func agentOf(key string) string {
	parts := strings.SplitN(key, ":", 3)
	if len(parts) < 3 || parts[0] != "agent" {
		return "main"
	}
	return cmp.Or(parts[1], "main")
}

// currentSession gives the id of a key's session, or "" if it has none yet.
func currentSession(path, key string) (id string, err error) {
	db, err := openDatabase(context.Background(), path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoSessions) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer db.Close()
	err = db.Query("SELECT current_session_id FROM session_nodes WHERE session_key = ?1", func(row sqlitero.Row) error {
		id = row.ColumnText(0)
		return nil
	}, key)
	return id, err
}
