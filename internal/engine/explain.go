package engine

import (
	"github.com/ctxkeel/ctxkeel/internal/core/brief"
)

// Explanation is what fills a session's context, and what its latest compaction lost.
type Explanation struct {
	Session *Report `json:"session"`
	brief.Breakdown
	// Audit is null if there has been no compaction, or its summary cannot be read.
	Audit *brief.Audit `json:"audit"`
}

// Explain needs the ledger.
func (s *Session) Explain() Explanation {
	material := s.material()
	return Explanation{Session: s.Report(), Breakdown: brief.Explain(material, s.State.Tokens()), Audit: brief.AuditSummary(material)}
}
