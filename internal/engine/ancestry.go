package engine

import (
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

// A fork of a compacted session may hold only what follows the compaction. The
// compaction keeps its id, which leads back to the session where the user's words are.

func originFile(store storage.Store, hostName, compaction string) *storage.Document {
	return store.Document(storage.Origins, storage.Key(hostName, compaction))
}

// noteOrigin marks a session as the one that holds the history before a compaction.
func noteOrigin(store storage.Store, ref host.Ref, compaction string) {
	if file := originFile(store, ref.Host, compaction); compaction != "" && storage.Touched(file.Path).IsZero() {
		_ = file.Save(ref) // without it a fork has a shorter anchor, no more
	}
}

// withAncestry gives the ledger, preceded by the history that a fork left behind.
func withAncestry(store storage.Store, hostName string, history *ledger.Ledger) *ledger.Ledger {
	const generations = 4
	for range generations {
		at := slices.IndexFunc(history.Entries, func(e ledger.Entry) bool { return e.Kind == event.Compaction || e.Kind == event.Prompt })
		if at < 0 || history.Entries[at].Kind != event.Compaction {
			break
		}
		earlier := before(store, hostName, history.Entries[at].ID)
		if len(earlier) == 0 {
			break
		}
		history = &ledger.Ledger{Entries: slices.Concat(earlier, history.Entries[at:]), Added: history.Added}
	}
	return history
}

// before gives the cached entries that lead up to a compaction.
func before(store storage.Store, hostName, compaction string) []ledger.Entry {
	var ref host.Ref
	if file := originFile(store, hostName, compaction); file.Load(&ref) != nil {
		return nil
	}
	stored, _ := loadReader(store, ref, false).ledger.Read()
	history, err := ledger.DecodeLedger(stored)
	if err != nil {
		return nil
	}
	at := slices.IndexFunc(history.Entries, func(e ledger.Entry) bool { return e.Kind == event.Compaction && e.ID == compaction })
	earlier := history.Entries[:max(at, 0)]
	for i := range earlier {
		earlier[i].Seq = 0 // so that they sort before the fork's own
	}
	return earlier
}
