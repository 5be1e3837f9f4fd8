package engine

import (
	"context"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/willow"
)

// askWillow logs any word but STATUS_OK with what was done, and passes it on once.
func (a *actor) askWillow(ctx context.Context) error {
	if !willow.Present(a.engine.Env.Home) && a.Project.Config.Postgres == "" || a.State.Facts.Group {
		return nil
	}
	reading, r := willow.Read(ctx, a.engine.Env.Home, a.Project.Config.Postgres), a.record
	repeated := reading.Word == r.Willow
	if r.Willow = reading.Word; reading.Word == willow.StatusOK {
		return nil
	}
	taken := "passed on already"
	if !repeated {
		taken = "told the person"
		r.Memo.Mail.ForPerson.Put(string(policy.AskWillow), "Willow's sentinel says "+reading.Word+". "+willow.NextStep(reading.Word))
	}
	if !repeated && reading.Word == willow.PostgresDown {
		taken += ", and asked the model to hold work that needs that memory"
		r.Memo.Mail.ForModel.Put(string(policy.AskWillow), brief.Mark+"POSTGRES_DOWN: Willow's database is not answering. Hold work that needs that memory, and carry on with the rest.")
	}
	a.did(policy.AskWillow, reading.Word, taken)
	return storage.Append(a.engine.Store.Path(storage.SentinelLog), a.engine.Now().UTC().Format(time.RFC3339)+" "+reading.Word+" "+taken)
}
