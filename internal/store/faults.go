package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/regular"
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
func (s Store) FaultLog() string { return s.InData("faults.jsonl") }

// Log records a fault. There is nowhere to report that this failed too.
func (s Store) Log(fault Fault) {
	fault.Version = 1
	line, _ := json.Marshal(fault)
	_ = Append(s.FaultLog(), string(line))
}

// Append adds a line to a log, first setting a long one aside as path.old.
func Append(path, line string) error {
	const longestLog = 256 << 10
	if info, err := os.Stat(path); err == nil && info.Size() > longestLog {
		_ = os.Rename(path, path+".old")
	}
	file, err := open(path, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}

// Faults lists the faults since a time, oldest first.
func (s Store) Faults(since time.Time) []Fault {
	var faults []Fault
	for _, path := range []string{s.FaultLog() + ".old", s.FaultLog()} {
		content, _ := regular.Read(path)
		for line := range bytes.Lines(content) {
			var fault Fault
			if json.Unmarshal(line, &fault) == nil && !fault.At.Before(since) {
				faults = append(faults, fault)
			}
		}
	}
	return faults
}
