package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/install/crontab"
	"github.com/ctxkeel/ctxkeel/internal/install/doctor"
)

// cronStep adds the crontab line that runs exe, or removes it.
func cronStep(ctx context.Context, a *app, exe string, remove bool) (step, error) {
	var (
		job  = cronJob(a, exe)
		line string
	)
	table, err := crontab.Read(ctx)
	if err == nil && !remove {
		line, err = job.Line()
	}
	if err != nil {
		return step{}, fmt.Errorf("the crontab was left as it is: %w", err)
	}
	changed, earlier := crontab.Put(table, line)
	s := step{apply: func() error {
		if err := crontab.Set(ctx, line); err != nil {
			return err
		}
		return keepReceipt(a, doctor.Cron, doctor.Receipt{Exe: exe, Minutes: job.Minutes()}, changed != table, remove)
	}}
	if changed != table {
		s.show = func() {
			fmt.Fprintln(a.out, a.paint(bold, "Change your crontab")+" (checks of sessions that no hook watches)")
			for _, entry := range earlier {
				a.say("-%s", entry)
			}
			if line != "" {
				a.say("+%s", line)
			}
		}
	}
	return s, nil
}

// cronJob runs as often as the most demanding profile asks; watch skips what is not due.
func cronJob(a *app, exe string) crontab.Job {
	settings := a.engine.Projects.At("").Config
	job := crontab.Job{Env: placeVariables(a), Command: []string{exe, "watch", "--once", "--scheduled"}}
	for _, name := range settings.Profiles() {
		if every := settings.Profile(name).CheckEvery; every > 0 && (job.Every == 0 || every < job.Every) {
			job.Every = every
		}
	}
	return job
}

// placeVariables gives the variables that now move our folders or a host's sessions, as NAME=value.
func placeVariables(a *app) []string {
	names := []string{"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"}
	noting := host.Env{Home: a.engine.Env.Home, Getenv: func(name string) string {
		names = append(names, name)
		return a.engine.Env.Getenv(name)
	}}
	for _, adapter := range registry.All(noting) {
		adapter.Roots()
	}
	slices.Sort(names)
	var pairs []string
	for _, name := range slices.Compact(names) {
		if value := a.engine.Env.Getenv(name); value != "" {
			pairs = append(pairs, name+"="+value)
		}
	}
	return pairs
}
