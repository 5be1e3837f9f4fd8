package monitor

import (
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// A fork of a compacted session may hold only what follows the compaction. The
// compaction keeps its id, which leads back to the session where the user's words are.

func (m *Monitor) originFile(hostName, compaction string) store.Document {
	return store.Document{Path: m.Store.InCache("origins", store.Key(hostName, compaction)), Version: 1}
}

// noteOrigin marks this session as the one that holds the history before a compaction.
func (s *Session) noteOrigin(compaction string) {
	if file := s.m.originFile(s.Ref.Host, compaction); compaction != "" && s.locked && store.Touched(file.Path).IsZero() {
		_ = file.Save(s.Ref) // without it a fork has a shorter anchor, no more
	}
}

// withAncestry gives the ledger, preceded by the history that a fork left behind.
func (s *Session) withAncestry() *session.Ledger {
	const generations = 4
	ledger := s.Ledger
	for range generations {
		at := slices.IndexFunc(ledger.Entries, func(e session.Entry) bool { return e.Kind == session.Compaction || e.Kind == session.Prompt })
		if at < 0 || ledger.Entries[at].Kind != session.Compaction {
			break
		}
		earlier := s.m.before(s.Ref.Host, ledger.Entries[at].ID)
		if len(earlier) == 0 {
			break
		}
		ledger = &session.Ledger{Entries: slices.Concat(earlier, ledger.Entries[at:]), Added: ledger.Added}
	}
	return ledger
}

// before gives the cached entries that lead up to a compaction.
func (m *Monitor) before(hostName, compaction string) []session.Entry {
	var ref host.Ref
	if file := m.originFile(hostName, compaction); file.Load(&ref) != nil {
		return nil
	}
	origin := &Session{Ref: ref, m: m}
	origin.loadSnapshot(false)
	stored, _ := origin.cache.ledger.Read()
	ledger, err := session.DecodeLedger(stored)
	if err != nil {
		return nil
	}
	at := slices.IndexFunc(ledger.Entries, func(e session.Entry) bool { return e.Kind == session.Compaction && e.ID == compaction })
	earlier := ledger.Entries[:max(at, 0)]
	for i := range earlier {
		earlier[i].Seq = 0 // so that they sort before the fork's own
	}
	return earlier
}
