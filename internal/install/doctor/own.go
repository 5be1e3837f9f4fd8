package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
)

func (e *exam) checkFolders() {
	for _, folder := range []struct{ path, variable string }{{e.engine.Store.Data, "XDG_STATE_HOME"}, {e.engine.Store.Cache, "XDG_CACHE_HOME"}} {
		// A run under sudo can leave one part to root.
		for _, dir := range []string{folder.path, filepath.Join(folder.path, "sessions")} {
			if err := probe(dir); err != nil {
				e.fail("folder", "", fmt.Sprintf("%s cannot be written: %v", dir, err), "free some space, make it writable, or set "+folder.variable)
				break
			}
		}
	}
}

// probe tries a write in dir, or where dir would be made, and leaves nothing behind.
// Permissions alone would not show a full disk.
func probe(dir string) error {
	file, err := os.CreateTemp(dir, ".ctxkeel-probe-*")
	if _, statErr := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) && statErr != nil && dir != filepath.Dir(dir) {
		return probe(filepath.Dir(dir))
	}
	if err == nil {
		_, err = file.WriteString("\n")
		err = cmp.Or(err, file.Close(), os.Remove(file.Name()))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

func (e *exam) checkFaults() {
	const recent, mostShown = 24 * time.Hour, 5
	var (
		latest []storage.Fault // of each kind, newest first
		counts = map[[2]string]int{}
	)
	for _, fault := range slices.Backward(e.engine.Store.Faults(e.engine.Now().Add(-recent))) {
		kind := [2]string{fault.Host, fault.During + fault.Cause}
		if counts[kind]++; counts[kind] == 1 && (fault.Host == "" || e.covers(fault.Host)) {
			latest = append(latest, fault)
		}
	}
	fix := "if it goes on, report it with " + e.engine.Store.FaultLog() + "; deleting that file clears this"
	for _, fault := range latest[:min(len(latest), mostShown)] {
		times := prose.Count(counts[[2]string{fault.Host, fault.During + fault.Cause}], "time")
		e.warn("fault", fault.Host, fmt.Sprintf("%s went wrong %s, last %s: %s", fault.During, times, Ago(fault.At, e.engine.Now()), fault.Cause), fix)
	}
	if more := len(latest) - mostShown; more > 0 {
		e.warn("fault", "", "the last day has "+prose.Count(more, "other fault"), fix)
	}
	for _, failure := range e.engine.Outbox.Undone() {
		e.warn("job", "", "a background job is waiting to be tried again: "+failure, "remove the cause; `ctxkeel watch --once` tries it now")
	}
}

func (e *exam) checkLessons() {
	for _, lesson := range e.engine.Store.Lessons(e.engine.Now()) {
		if hostName, _, _ := strings.Cut(lesson.Name, " "); e.covers(hostName) {
			e.warn("limit", hostName,
				fmt.Sprintf("a refusal %s taught that %s takes at most %s", Ago(lesson.At, e.engine.Now()), lesson.Name, describe(lesson.Limits)),
				"if that is no longer so, forget it: rm "+host.Quote(lesson.Path))
		}
	}
}

func describe(limits gauge.Limits) string {
	var parts []string
	add := func(limit int, text string) {
		if limit > 0 {
			parts = append(parts, text)
		}
	}
	add(limits.Tokens, prose.Grouped(limits.Tokens)+" tokens")
	add(limits.Bytes, prose.Size(limits.Bytes)+" a request")
	add(limits.Images, prose.Count(limits.Images, "image"))
	add(limits.ImageBytes, prose.Size(limits.ImageBytes)+" an image")
	add(limits.ImageSide, fmt.Sprintf("%d pixels a side", limits.ImageSide))
	add(limits.CrowdedSide, fmt.Sprintf("%d pixels a side among many images", limits.CrowdedSide))
	return strings.Join(parts, ", ")
}

func (e *exam) checkWatch() {
	last := storage.Touched(e.engine.Store.Path(storage.LastWatch))
	receipt, scheduled := ReadReceipt(e.engine.Store, Cron)
	e.report.LastCheck, e.report.Scheduled = known(last), scheduled
	overdue := e.engine.Now().Add(-2 * time.Duration(receipt.Minutes) * time.Minute)
	const again = "run: ctxkeel init --cron"
	switch {
	case !scheduled:
	case !runs(receipt.Exe):
		e.warn("watch", "", "the scheduled check runs "+receipt.Exe+", which is gone", again)
	case last.Before(overdue) && receipt.At.Before(overdue):
		e.warn("watch", "", fmt.Sprintf("the scheduled check should run every %d minutes, and the last was %s", receipt.Minutes, Ago(last, e.engine.Now())),
			"check that cron or launchd is running, and "+again)
	}
}
