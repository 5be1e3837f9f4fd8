package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/crontab"
	"github.com/ctxkeel/ctxkeel/internal/doctor"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/hosts"
)

// cronStep adds the crontab line that runs exe, or removes it.
func (a *app) cronStep(ctx context.Context, exe string, remove bool) (step, error) {
	var (
		job  = a.cronJob(exe)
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
		return a.keepReceipt(doctor.Cron, doctor.Receipt{Exe: exe, Minutes: job.Minutes()}, changed != table, remove)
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
func (a *app) cronJob(exe string) crontab.Job {
	settings := a.Project("").Config
	job := crontab.Job{Env: a.placeVariables(), Command: []string{exe, "watch", "--once", "--scheduled"}}
	for _, name := range settings.Profiles() {
		if every := settings.Profile(name).CheckEvery; every > 0 && (job.Every == 0 || every < job.Every) {
			job.Every = every
		}
	}
	return job
}

// placeVariables gives the variables that now move our folders or a host's sessions, as NAME=value.
func (a *app) placeVariables() []string {
	names := []string{"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"}
	noting := host.Env{Home: a.Env.Home, Getenv: func(name string) string {
		names = append(names, name)
		return a.Env.Getenv(name)
	}}
	for _, adapter := range hosts.All(noting) {
		adapter.Roots()
	}
	slices.Sort(names)
	var pairs []string
	for _, name := range slices.Compact(names) {
		if value := a.Env.Getenv(name); value != "" {
			pairs = append(pairs, name+"="+value)
		}
	}
	return pairs
}
