package monitor

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/alert"
	"github.com/ctxkeel/ctxkeel/internal/backup"
	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/memory"
	"github.com/ctxkeel/ctxkeel/internal/policy"
	"github.com/ctxkeel/ctxkeel/internal/redact"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// Whatever is slow or uses the network is left in the outbox, for a process that no host waits for.

// job is one piece of such work. One of its first six fields is set.
type job struct {
	Backup bool      `json:"backup,omitzero"`
	Upkeep bool      `json:"upkeep,omitzero"`
	Read   *host.Ref `json:"read,omitzero"`
	Index  *host.Ref `json:"index,omitzero"`
	Prose  *proseJob `json:"prose,omitzero"`
	Alert  *alertJob `json:"alert,omitzero"`

	Project projectKey `json:"project,omitzero"`
	Queued  time.Time  `json:"queued"`
	// Failure is why the last try failed.
	Failure string `json:"failure,omitzero"`
}

type projectKey struct {
	Dir    string `json:"dir"`
	Hosted bool   `json:"hosted,omitzero"`
}

type proseJob struct {
	Folder                 memory.Folder
	Summary                memory.Summary
	Fallback, Conversation string
}

// alertJob names its target by a digest, so that no webhook's address is stored twice.
type alertJob struct {
	Alert  alert.Alert `json:"alert"`
	Target string      `json:"target"`
}

func targetKey(t alert.Target) string {
	return store.Key(append([]string{t.Kind, t.URL}, t.Command...)...)
}

func (s *Session) projectKey() projectKey { return projectKey{s.Project.Dir, s.Project.Hosted} }

func (m *Monitor) outbox() string { return m.Store.InData("outbox") }

// enqueue names a job so that prose runs before the backup, and a repeated chore is one job.
func (m *Monitor) enqueue(j job) error {
	var name string
	switch j.Queued = m.Now(); {
	case j.Read != nil:
		name = "0-" + store.Key("read", j.Read.Host, j.Read.ID)
	case j.Alert != nil:
		name = fmt.Sprintf("1-alert-%d-%s", j.Queued.UnixNano(), rand.Text())
	case j.Prose != nil:
		name = fmt.Sprintf("2-prose-%d-%s", j.Queued.UnixNano(), rand.Text())
	case j.Backup:
		name = "3-" + store.Key("backup", j.Project.Dir)
	case j.Index != nil:
		name = "4-" + store.Key("index", j.Index.Host, j.Index.ID)
	default:
		name = "5-upkeep"
	}
	file := store.Document{Path: filepath.Join(m.outbox(), name+".json"), Version: 1}
	if err := file.Save(j); err != nil {
		return err
	}
	if m.Wake != nil {
		m.Wake()
	}
	return nil
}

func (s *Session) backUp() error {
	if s.Project.GitMode() == config.GitOff {
		return nil
	}
	return s.m.enqueue(job{Backup: true, Project: s.projectKey()})
}

func (a *actor) alert(action policy.Action) error {
	var errs []error
	facts := a.State.Facts
	note := alert.Alert{
		ID: store.Key(action.Topic, a.Ref.ID, fmt.Sprint(a.State.Cycle()), action.Text), Host: a.Ref.Host, Session: Name(a.Ref), Channel: facts.Channel,
		Level: a.record.Memo.Level.String(), Kind: action.Topic, Text: redact.Text(action.Text), At: a.m.Now(),
	}
	for _, target := range a.Project.Config.Alerts {
		errs = append(errs, a.m.enqueue(job{Alert: &alertJob{Alert: note, Target: targetKey(target)}, Project: a.projectKey()}))
	}
	return errors.Join(errs...)
}

// Work does the jobs in the outbox. One that fails waits for the next call, unless trying again cannot help.
func (m *Monitor) Work(ctx context.Context) error {
	unlock, err := m.Store.Lock(ctx, "outbox")
	if err != nil {
		return err
	}
	defer unlock()
	var errs []error
	for _, file := range m.jobFiles() {
		var j job
		err := file.Load(&j)
		if errors.Is(err, store.ErrNewer) || ctx.Err() != nil {
			continue
		}
		queued := store.Touched(file.Path)
		if err == nil {
			err = m.run(ctx, &j)
		}
		errs = append(errs, err)
		switch {
		case err != nil && m.worthRetrying(&j, err):
			j.Failure = redact.Text(err.Error())
			errs = append(errs, file.Save(j))
		case err != nil:
			m.Log("", "background", err)
			fallthrough
		case store.Touched(file.Path).Equal(queued): // else it was queued again meanwhile
			errs = append(errs, os.Remove(file.Path))
		}
	}
	return errors.Join(errs...)
}

func (m *Monitor) jobFiles() []store.Document {
	entries, _ := os.ReadDir(m.outbox())
	var files []store.Document
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") {
			files = append(files, store.Document{Path: filepath.Join(m.outbox(), entry.Name()), Version: 1})
		}
	}
	return files
}

func (m *Monitor) worthRetrying(j *job, err error) bool {
	const staleAlert = 24 * time.Hour
	return j.Backup || j.Prose != nil || j.Alert != nil && !errors.Is(err, alert.ErrRefused) && m.Now().Sub(j.Queued).Abs() < staleAlert
}

// Undone lists why each job that is waiting to be tried again failed.
func (m *Monitor) Undone() []string {
	var failures []string
	for _, file := range m.jobFiles() {
		var j job
		if file.Load(&j) == nil && j.Failure != "" {
			failures = append(failures, j.Failure)
		}
	}
	return failures
}

func (m *Monitor) run(ctx context.Context, j *job) error {
	project := m.project(j.Project.Dir, j.Project.Hosted)
	switch {
	case j.Alert != nil:
		targets := project.Config.Alerts
		if i := slices.IndexFunc(targets, func(t alert.Target) bool { return targetKey(t) == j.Alert.Target }); i >= 0 {
			return alert.Send(ctx, targets[i], j.Alert.Alert)
		}
	case j.Prose != nil:
		j.Prose.Summary.Body = project.prose(ctx, j.Prose)
		_, _, err := appendSummary(ctx, j.Prose.Folder, j.Prose.Summary)
		return err
	case j.Backup:
		return project.backUp(ctx)
	case j.Read != nil:
		return m.finishReading(ctx, *j.Read)
	case j.Index != nil:
		return m.index(ctx, []host.Ref{*j.Index}, nil, nil)
	case j.Upkeep:
		_, err := m.Upkeep(ctx)
		return err
	}
	return nil
}

// prose has the user's command write a summary, with ours as the fallback.
func (p *Project) prose(ctx context.Context, j *proseJob) string {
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
		err = fmt.Errorf("it printed %s", policy.Size(len(out)))
	}
	if err != nil {
		p.m.Log("", "summary.command", err)
		return j.Fallback
	}
	return string(out)
}

func (p *Project) backUp(ctx context.Context) error {
	mode := p.GitMode()
	if mode == config.GitOff {
		return nil
	}
	files, err := p.Folder().Files()
	private, privateErr := p.privateFolder().Files()
	if err = errors.Join(err, privateErr); err == nil {
		_, err = backup.Commit(ctx, p.Dir, append(files, private...), "Save session memory (ctxkeel)")
	}
	if errors.Is(err, backup.ErrNoRepository) && p.Config.Git == config.GitAuto {
		return nil
	}
	if mode == config.GitPush && (err == nil || errors.Is(err, backup.ErrSecret)) {
		err = errors.Join(err, backup.Push(ctx, p.Dir))
	}
	if err != nil {
		return fmt.Errorf("git backup of %s: %w", p.Dir, err)
	}
	return nil
}
