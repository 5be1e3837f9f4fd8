// Package outbox holds whatever is slow or uses the network, for a process that no host waits for.
package outbox

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
	"github.com/ctxkeel/ctxkeel/internal/worker/alert"
)

// Job is one piece of such work. One of its first six fields is set.
type Job struct {
	Backup bool      `json:"backup,omitzero"`
	Upkeep bool      `json:"upkeep,omitzero"`
	Read   *host.Ref `json:"read,omitzero"`
	Index  *host.Ref `json:"index,omitzero"`
	Prose  *Prose    `json:"prose,omitzero"`
	Alert  *Alert    `json:"alert,omitzero"`

	Project project.Key `json:"project,omitzero"`
	Queued  time.Time   `json:"queued"`
	// Failure is why the last try failed.
	Failure string `json:"failure,omitzero"`
}

// Prose is a summary for the user's own command to write.
type Prose struct {
	Folder                 notes.Folder
	Summary                notes.Summary
	Fallback, Conversation string
}

// Alert names its target by [TargetKey], so that no webhook's address is stored twice.
type Alert struct {
	Alert  alert.Alert `json:"alert"`
	Target string      `json:"target"`
	// NotBefore is when the target, which said that it was busy, will take alerts again.
	NotBefore time.Time `json:"not_before,omitzero"`
}

// TargetKey is a digest of a target.
func TargetKey(t config.Target) string {
	return storage.Key(append([]string{t.Kind, t.URL}, t.Command...)...)
}

// Box is one user's outbox.
type Box struct {
	Store storage.Store
	Now   func() time.Time
	// Wake has the jobs run soon, outside this process. It may be nil.
	Wake func()
}

// Put adds a job, named so that prose runs before the backup, and a repeated chore is one job.
func (b *Box) Put(j Job) error {
	var name string
	switch j.Queued = b.Now(); {
	case j.Read != nil:
		name = "0-" + storage.Key("read", j.Read.Host, j.Read.ID)
	case j.Alert != nil:
		name = fmt.Sprintf("1-alert-%d-%s", j.Queued.UnixNano(), rand.Text())
	case j.Prose != nil:
		name = fmt.Sprintf("2-prose-%d-%s", j.Queued.UnixNano(), rand.Text())
	case j.Backup:
		name = "3-" + storage.Key("backup", j.Project.Dir)
	case j.Index != nil:
		name = "4-" + storage.Key("index", j.Index.Host, j.Index.ID)
	default:
		name = "5-upkeep"
	}
	if err := b.Store.Document(storage.Outbox, name).Save(j); err != nil {
		return err
	}
	if b.Wake != nil {
		b.Wake()
	}
	return nil
}

// Waiting lists the jobs' files, in the order in which they are to run.
func (b *Box) Waiting() []*storage.Document { return b.Store.Documents(storage.Outbox) }

// Undone lists why each job that is waiting to be tried again failed.
func (b *Box) Undone() (failures []string) {
	for _, file := range b.Waiting() {
		var j Job
		if file.Load(&j) == nil && j.Failure != "" {
			failures = append(failures, j.Failure)
		}
	}
	return failures
}

// BusyTargets gives the keys of the targets that have asked us to stay away for now.
func (b *Box) BusyTargets() map[string]bool {
	busy := map[string]bool{}
	for _, file := range b.Waiting() {
		var j Job
		if file.Load(&j) == nil && j.Alert != nil && b.Now().Before(j.Alert.NotBefore) {
			busy[j.Alert.Target] = true
		}
	}
	return busy
}

// ScheduleUpkeep queues the daily chores when they are due. The first call only starts the clock.
func (b *Box) ScheduleUpkeep() error {
	path, now := b.Store.Path(storage.LastUpkeep), b.Now()
	last := storage.Touched(path)
	if !last.IsZero() && now.Sub(last).Abs() < 24*time.Hour {
		return nil
	}
	if err := storage.Touch(path, now); err != nil || last.IsZero() {
		return err
	}
	return b.Put(Job{Upkeep: true})
}
