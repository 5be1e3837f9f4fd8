package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/install"
	"github.com/ctxkeel/ctxkeel/internal/install/crontab"
	"github.com/ctxkeel/ctxkeel/internal/install/doctor"
	"github.com/ctxkeel/ctxkeel/internal/install/launchd"
)

// cronStep has the system's scheduler run exe, or stop doing so.
func cronStep(ctx context.Context, a *app, exe string, remove bool) (s step, err error) {
	job := cronJob(a, exe)
	if launchd.Present() {
		s, err = launchdStep(ctx, a, job, remove)
	} else {
		s, err = crontabStep(ctx, a, job, remove)
	}
	schedule := s.apply
	s.apply = func() error {
		if err := schedule(); err != nil {
			return err
		}
		return keepReceipt(a, doctor.Cron, doctor.Receipt{Exe: exe, Minutes: job.Minutes()}, s.changes(), remove)
	}
	return s, err
}

func launchdStep(ctx context.Context, a *app, job crontab.Job, remove bool) (step, error) {
	path, journal := launchd.Path(a.engine.Env.Home), install.JournalIn(a.engine.Store)
	planned := journal.Install
	if remove {
		planned = journal.Uninstall
	}
	plan, err := planned([]splice.Edit{splice.File(path, scheduledWork, launchd.Plist(job))})
	if err != nil {
		return step{}, err
	}
	// A crontab line of ours would do the work twice. A crontab that cannot be read is no obstacle.
	line, _ := crontabStep(ctx, a, job, true)
	if len(plan.Changes) == 0 && !line.changes() && launchd.Loaded(ctx) != remove {
		return step{apply: plan.Apply}, nil
	}
	show := func() {
		verb := "Start"
		if remove {
			verb = "Stop"
		}
		fmt.Fprintln(a.out, a.paint(bold, verb+" the launchd job "+path)+" ("+scheduledWork+")")
		for _, change := range plan.Changes {
			fmt.Fprint(a.out, change.Diff())
		}
		if line.changes() {
			line.show()
		}
	}
	return step{show: show, apply: func() error {
		err := plan.Apply()
		if err == nil && remove {
			err = launchd.Unload(ctx)
		} else if err == nil {
			err = launchd.Load(ctx, path)
		}
		if err == nil && line.changes() {
			err = line.apply()
		}
		return err
	}}, nil
}

const scheduledWork = "checks of sessions that no hook watches"

func crontabStep(ctx context.Context, a *app, job crontab.Job, remove bool) (step, error) {
	var line string
	table, err := crontab.Read(ctx)
	if err == nil && !remove {
		line, err = job.Line()
	}
	if err != nil {
		return step{}, fmt.Errorf("the crontab was left as it is: %w", err)
	}
	changed, earlier := crontab.Put(table, line)
	s := step{apply: func() error { return crontab.Set(ctx, line) }}
	if changed != table {
		s.show = func() {
			fmt.Fprintln(a.out, a.paint(bold, "Change your crontab")+" ("+scheduledWork+")")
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
	path := "PATH=" + crontab.SearchPath(a.engine.Env.Getenv("PATH")) // for git and alert commands
	job := crontab.Job{Env: append(placeVariables(a), path), Command: []string{exe, "watch", "--once", "--scheduled"}}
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
