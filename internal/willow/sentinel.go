// Package willow is the client of a Willow installation.
package willow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// The sentinel's four words.
const (
	StatusOK     = "STATUS_OK"
	CompactNow   = "COMPACT_NOW"
	HandoffNow   = "HANDOFF_NOW"
	PostgresDown = "POSTGRES_DOWN"
)

const (
	compactFrom = 15
	handoffOver = 25
)

// A Reading is the sentinel's verdict.
type Reading struct {
	Word     string
	Reason   string
	Warnings []string // whole lines for standard error, in the original's words
}

func files(home string) (anchor, state string) {
	dir := filepath.Join(home, ".willow")
	return filepath.Join(dir, "session_anchor.json"), filepath.Join(dir, "anchor_state.json")
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Present reports whether either of Willow's state files is under home.
func Present(home string) bool {
	anchor, state := files(home)
	return home != "" && (isFile(anchor) || isFile(state))
}

// Check reads Willow's files under home. What it cannot read counts as healthy.
func Check(home string) Reading {
	anchor, state := files(home)
	r := Reading{Word: StatusOK}
	if !isFile(anchor) {
		r.Warnings = append(r.Warnings, "WARNING: "+anchor+" not found — skipping postgres check")
	} else if saysDown(object(anchor)["postgres"]) {
		return Reading{Word: PostgresDown, Reason: "Willow reports that Postgres is down"}
	}
	if !isFile(state) {
		r.Reason = "Willow has no prompt count"
		r.Warnings = append(r.Warnings, "WARNING: "+state+" not found — cannot read prompt_count, defaulting to STATUS_OK")
		return r
	}
	count, ok := promptCount(object(state))
	if !ok {
		r.Reason = "Willow's prompt count is unreadable"
		r.Warnings = append(r.Warnings, "WARNING: failed to parse "+state+" — defaulting to STATUS_OK")
		return r
	}
	band := fmt.Sprintf("under %d", compactFrom)
	switch {
	case count > handoffOver:
		r.Word, band = HandoffNow, fmt.Sprintf("over %d", handoffOver)
	case count >= compactFrom:
		r.Word, band = CompactNow, fmt.Sprintf("%d to %d", compactFrom, handoffOver)
	}
	r.Reason = fmt.Sprintf("Willow's prompt count is %.0f (%s)", count, band)
	return r
}

// object returns the JSON object in a file, or nil.
func object(path string) map[string]any {
	data, err := disk.Read(path)
	var fields map[string]any
	if err != nil || json.Unmarshal(prose.Decode(data), &fields) != nil {
		return nil
	}
	return fields
}

func saysDown(v any) bool {
	// The original reads the value through a shell, which drops final newlines.
	text := strings.ToLower(strings.TrimRight(fmt.Sprint(v), "\n"))
	return text == "down" || text == "false"
}

// promptCount converts the field as Python's int does.
func promptCount(fields map[string]any) (count float64, ok bool) {
	v, set := fields["prompt_count"]
	if !set {
		return 0, fields != nil
	}
	switch v := v.(type) {
	case bool:
		if v {
			count = 1
		}
		return count, true
	case float64:
		return math.Trunc(v), true
	case string:
		// Both languages allow a sign, and single underscores between digits.
		v = strings.TrimSpace(v)
		count, err := strconv.ParseFloat(v, 64)
		return count, err == nil && strings.Trim(v, "+-_0123456789") == ""
	}
	return 0, false
}

// Read reads Willow's files and, where the user gave an address, asks its Postgres.
func Read(ctx context.Context, home, address string) Reading {
	const patience = 500 * time.Millisecond
	reading := Check(home)
	if address != "" {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := probePostgres(ctx, address); errors.Is(err, errAddress) {
			reading.Warnings = append(reading.Warnings, "WARNING: sentinel.postgres: "+err.Error())
		} else if err != nil {
			reading.Word, reading.Reason = PostgresDown, err.Error()
		}
	}
	return reading
}

// NextStep is what to do about a sentinel's word.
func NextStep(word string) string {
	switch word {
	case CompactNow:
		return "Compact the session at the next good moment."
	case HandoffNow:
		return "Save a handoff with `ctxkeel handoff --save`, and start a new session."
	case PostgresDown:
		return "Hold work that needs Willow's memory until its Postgres is back."
	}
	return "Carry on."
}
