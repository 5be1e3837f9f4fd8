package monitor

import (
	"context"
	"errors"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/brief"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/store"
	"github.com/ctxkeel/ctxkeel/internal/willow"
)

// Willow reads Willow's files and, where the user gave an address, asks its Postgres.
func (p *Project) Willow(ctx context.Context) willow.Reading {
	const patience = 500 * time.Millisecond
	reading := willow.Check(p.m.Env.Home)
	if address := p.Config.Postgres; address != "" {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := willow.ProbePostgres(ctx, address); errors.Is(err, willow.ErrAddress) {
			reading.Warnings = append(reading.Warnings, "WARNING: sentinel.postgres: "+err.Error())
		} else if err != nil {
			reading.Word, reading.Reason = willow.PostgresDown, err.Error()
		}
	}
	return reading
}

// NextStep is what to do about a sentinel's word.
func NextStep(word string) string {
	switch word {
	case willow.CompactNow:
		return "Compact the session at the next good moment."
	case willow.HandoffNow:
		return "Save a handoff with `ctxkeel handoff --save`, and start a new session."
	case willow.PostgresDown:
		return "Hold work that needs Willow's memory until its Postgres is back."
	}
	return "Carry on."
}

// askWillow logs any word but STATUS_OK with what was done, and passes it on once.
func (a *actor) askWillow(ctx context.Context) error {
	if !willow.Present(a.m.Env.Home) && a.Project.Config.Postgres == "" || a.State.Facts.Group {
		return nil
	}
	reading, r := a.Project.Willow(ctx), &a.record
	repeated := reading.Word == r.Willow
	if r.Willow = reading.Word; reading.Word == willow.StatusOK {
		return nil
	}
	taken := "passed on already"
	if !repeated {
		taken = "told the person"
		r.ForPerson.put(string(policy.AskWillow), "Willow's sentinel says "+reading.Word+". "+NextStep(reading.Word))
	}
	if !repeated && reading.Word == willow.PostgresDown {
		taken += ", and asked the model to hold work that needs that memory"
		r.ForModel.put(string(policy.AskWillow), brief.Mark+"POSTGRES_DOWN: Willow's database is not answering. Hold work that needs that memory, and carry on with the rest.")
	}
	a.did(policy.AskWillow, reading.Word, taken)
	return store.Append(a.m.Store.InData("sentinel.log"), a.m.Now().UTC().Format(time.RFC3339)+" "+reading.Word+" "+taken)
}
