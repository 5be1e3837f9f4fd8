package storage

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Fault is something that went wrong where nobody could be told.
type Fault struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Host    string    `json:"host"`
	// During is the hook or background job.
	During string `json:"during"`
	Cause  string `json:"cause"`
}

// FaultLog is the file of recent faults, one JSON object a line.
func (s Store) FaultLog() string { return s.Path(faultLog) }

// Log records a fault. There is nowhere to report that this failed too.
func (s Store) Log(fault Fault) {
	fault.Version = 1
	line, _ := json.Marshal(fault)
	_ = Append(s.FaultLog(), string(line))
}

// Append adds a line to a log, first setting a long one aside as path.old.
func Append(path, line string) error {
	file, err := openLog(path)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}

func openLog(path string) (*os.File, error) {
	const longestLog = 256 << 10
	if info, err := os.Stat(path); err == nil && info.Size() > longestLog {
		_ = os.Rename(path, path+".old")
	}
	return open(path, os.O_WRONLY|os.O_APPEND)
}

// OpenCrashLog gives the file for the runtime's last words, when a process dies with no chance to call [Store.Log].
func (s Store) OpenCrashLog() (*os.File, error) { return openLog(s.Path(crashLog)) }

// Faults lists the faults since a time, oldest first.
func (s Store) Faults(since time.Time) []Fault {
	var faults []Fault
	for _, path := range []string{s.FaultLog() + ".old", s.FaultLog()} {
		content, _ := disk.Read(path)
		for line := range bytes.Lines(content) {
			// A line that a full disk cut short runs into the next.
			line = line[max(0, bytes.LastIndex(line, []byte(`{"version":`))):]
			var fault Fault
			if json.Unmarshal(line, &fault) == nil && !fault.At.Before(since) {
				faults = append(faults, fault)
			}
		}
	}
	for _, path := range []string{s.Path(crashLog) + ".old", s.Path(crashLog)} {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 && !info.ModTime().Before(since) {
			faults = append(faults, Fault{Version: 1, At: info.ModTime(), During: "hook", Cause: "crashed; see " + path})
		}
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return a.At.Compare(b.At) })
	return faults
}
