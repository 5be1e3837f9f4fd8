// Package worker runs what no hook may wait for. Start at [Drain] and [Watch].
package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/engine/outbox"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/worker/alert"
	"github.com/ctxkeel/ctxkeel/internal/worker/backup"
)

// Drain does the jobs in the outbox. One that fails waits for the next call, unless trying again cannot help.
func Drain(ctx context.Context, e *engine.Engine) error {
	unlock, err := e.Store.Lock(ctx, "outbox")
	if err != nil {
		return err
	}
	defer unlock()
	var errs []error
	busy := e.Outbox.BusyTargets()
	for _, file := range e.Outbox.Waiting() {
		var j outbox.Job
		err := file.Load(&j)
		if errors.Is(err, storage.ErrNewer) || ctx.Err() != nil {
			continue
		}
		if j.Alert != nil && busy[j.Alert.Target] {
			continue
		}
		queued := storage.Touched(file.Path)
		if err == nil {
			err = run(ctx, e, &j)
		}
		if later, ok := errors.AsType[*alert.BusyError](err); ok {
			j.Alert.NotBefore, busy[j.Alert.Target] = e.Now().Add(later.Wait), true
		}
		errs = append(errs, err)
		switch {
		case err != nil && worthRetrying(e, &j, err):
			j.Failure = redact.Text(err.Error())
			errs = append(errs, file.Save(j))
		case err != nil:
			e.Log("", "background", err)
			fallthrough
		case storage.Touched(file.Path).Equal(queued): // else it was queued again meanwhile
			errs = append(errs, os.Remove(file.Path))
		}
	}
	return errors.Join(errs...)
}

func worthRetrying(e *engine.Engine, j *outbox.Job, err error) bool {
	const staleAlert = 24 * time.Hour
	return j.Backup || j.Prose != nil || j.Alert != nil && !errors.Is(err, alert.ErrRefused) && e.Now().Sub(j.Queued).Abs() < staleAlert
}

func run(ctx context.Context, e *engine.Engine, j *outbox.Job) error {
	project := e.Projects.Open(j.Project)
	switch {
	case j.Alert != nil:
		targets := project.Config.Alerts
		if i := slices.IndexFunc(targets, func(t config.Target) bool { return outbox.TargetKey(t) == j.Alert.Target }); i >= 0 {
			return alert.Send(ctx, targets[i], j.Alert.Alert)
		}
	case j.Prose != nil:
		j.Prose.Summary.Body = writeProse(ctx, e, project, j.Prose)
		_, _, err := j.Prose.Folder.Summarise(ctx, j.Prose.Summary)
		return err
	case j.Backup:
		return backUp(ctx, project)
	case j.Read != nil:
		return e.FinishReading(ctx, *j.Read)
	case j.Index != nil:
		return index(ctx, e, []host.Ref{*j.Index}, nil, nil)
	case j.Upkeep:
		_, err := Upkeep(ctx, e)
		return err
	}
	return nil
}

// writeProse has the user's command write a summary, with ours as the fallback.
func writeProse(ctx context.Context, e *engine.Engine, p *project.Project, j *outbox.Prose) string {
	const patience, longest = 2 * time.Minute, 64 << 10
	command := p.Config.SummaryCommand
	if len(command) == 0 {
		return j.Fallback
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(j.Conversation), time.Second
	out, err := cmd.Output()
	if out = bytes.TrimSpace(out); err == nil && (len(out) == 0 || len(out) > longest) {
		err = fmt.Errorf("it printed %s", prose.Size(len(out)))
	}
	if err != nil {
		e.Log("", "summary.command", err)
		return j.Fallback
	}
	return string(out)
}

func backUp(ctx context.Context, p *project.Project) error {
	mode := p.GitMode()
	if mode == config.GitOff {
		return nil
	}
	files, err := p.Folder().Files()
	private, privateErr := p.PrivateFolder().Files()
	if err = errors.Join(err, privateErr); err == nil {
		_, err = backup.Commit(ctx, p.Main(), append(files, private...), "Save session memory (ctxkeel)")
	}
	if errors.Is(err, backup.ErrNoRepository) && p.Config.Git == config.GitAuto {
		return nil
	}
	if mode == config.GitPush && (err == nil || errors.Is(err, backup.ErrSecret)) {
		err = errors.Join(err, backup.Push(ctx, p.Main()))
	}
	if err != nil {
		return fmt.Errorf("git backup of %s: %w", p.Main(), err)
	}
	return nil
}
