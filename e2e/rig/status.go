package rig

// A Status is one session in `status --json`. It is spelled out here, not
// imported, so that the tests hold the product to its public format.
type Status struct {
	Host, ID, Key, Path, Workspace string
	Model, Channel, Profile        string
	Context                        struct {
		Measured, Pending, Tokens, Window, Limit int
		Stale                                    bool
		WindowSource                             string `json:"window_source"`
		CompactsAt                               int    `json:"compacts_at"`
	}
	Request            struct{ Bytes, Limit, Images int }
	Counts, Cycle      Counts
	Level, Zone, Stuck string
	Signals            []struct{ Kind, Evidence string }
	Advice             string
}

// Counts are a session's totals, or those of its current cycle.
type Counts struct {
	Prompts, Compactions, Errors int
	ToolCalls                    int `json:"tool_calls"`
}

// Status runs `ctxkeel status` with args, which must select one session.
func (r *Rig) Status(args ...string) Status {
	r.T.Helper()
	var report struct{ Sessions []Status }
	r.JSON(&report, append([]string{"status"}, args...)...)
	if len(report.Sessions) != 1 {
		r.T.Fatalf("status %q: want one session, got %+v", args, report.Sessions)
	}
	return report.Sessions[0]
}
