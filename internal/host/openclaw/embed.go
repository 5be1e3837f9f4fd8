package openclaw

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/sqlitero"
)

// isEmbed reports whether the text of a Discord message comes from an embed or a component. The gateway
// passes that on as if it were typed. Only its queue of arrivals tells, and only until the turn starts.
func isEmbed(store, messageID string) (found bool) {
	db, err := sqlitero.Open(context.Background(), filepath.Join(stateDirOf(store), "state", "openclaw.sqlite"))
	if err != nil {
		return false
	}
	defer db.Close()
	_ = db.Query("SELECT payload_json FROM channel_ingress_events WHERE status = 'claimed' AND event_id = ?1", func(row sqlitero.Row) error {
		payload, _ := host.Parse(nil, row.ColumnRawText(0))
		sent := payload.Get("rawMessage")
		found = strings.TrimSpace(host.Text(sent, "content")) == "" && len(sent.GetArray("embeds"))+len(sent.GetArray("components")) > 0
		return nil
	}, messageID)
	return found
}
