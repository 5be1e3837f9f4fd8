package engine

import (
	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/footprint"
)

// Explanation is what fills a session's context, and what its latest compaction lost.
type Explanation struct {
	Session *Report `json:"session"`
	footprint.Breakdown
	// Audit is null if there has been no compaction, or its summary cannot be read.
	Audit *brief.Audit `json:"audit"`
}

// Footprint is a session as package footprint sees it. It needs the ledger.
func Footprint(s *Session) footprint.Session {
	return footprint.Session{Ledger: s.Ledger, Dir: s.dir(), Base: s.State.Base}
}

// Explain needs the ledger.
func (s *Session) Explain() Explanation {
	return Explanation{Session: s.Report(), Breakdown: footprint.Explain(Footprint(s), s.State.Tokens()), Audit: brief.AuditSummary(s.material())}
}
