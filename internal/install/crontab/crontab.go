// Package crontab keeps one marked line in the user's crontab, through the
// crontab program. Every other line stays byte for byte.
package crontab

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

	"github.com/ctxkeel/ctxkeel/internal/host"
)

// mark ends our line. Cron hands it to the shell, which takes it for a comment.
const mark = " # added by ctxkeel init"

// Job is a command to run regularly.
type Job struct {
	Every time.Duration
	// Env holds NAME=value pairs, since cron passes on almost nothing.
	Env     []string
	Command []string
}

// Minutes is the longest period, up to Every, that cron can keep evenly.
func (j Job) Minutes() int {
	const day = 24 * 60
	minutes := min(max(int(j.Every/time.Minute), 1), day)
	for 60%minutes != 0 && (minutes%60 != 0 || day%minutes != 0) {
		minutes--
	}
	return minutes
}

// Line is the job as an entry, without its newline.
func (j Job) Line() (string, error) {
	words := []string{fmt.Sprintf("*/%d * * * *", j.Minutes())}
	if hours := j.Minutes() / 60; hours == 24 {
		words[0] = "0 0 * * *"
	} else if hours > 0 {
		words[0] = fmt.Sprintf("0 */%d * * *", hours)
	}
	for _, pair := range j.Env {
		name, value, _ := strings.Cut(pair, "=")
		words = append(words, name+"="+quote(value))
	}
	for _, word := range j.Command {
		words = append(words, quote(word))
	}
	line := strings.Join(words, " ") + " >/dev/null" + mark
	if strings.ContainsAny(line, "\r\n") {
		return "", fmt.Errorf("a crontab cannot hold the line break in %q", line)
	}
	const longest = 998 // cron refuses or cuts a longer command
	if len(line) > longest {
		return "", fmt.Errorf("a crontab cannot hold a line of %d bytes; shorten the paths in %q", len(line), line)
	}
	return line, nil
}

// SearchPath gives the part of a PATH that a job keeps, so that it finds the programs that
// the user's shell does. A long one loses its last folders, but never the system's.
func SearchPath(path string) string {
	const room = 500
	system := []string{"/usr/bin", "/bin"}
	var kept []string
	length := 0
	for _, dir := range append(strings.Split(path, ":"), system...) {
		fits := length+len(dir) < room && host.Exists(dir) || slices.Contains(system, dir)
		if fits && strings.HasPrefix(dir, "/") && !slices.Contains(kept, dir) {
			kept, length = append(kept, dir), length+len(dir)+1
		}
	}
	return strings.Join(kept, ":")
}

// quote makes one shell word that passes through cron, which ends a command at a bare %.
// Crons differ on two backslashes in a row, so empty quotes follow each.
func quote(word string) string {
	if host.Quote(word) == word {
		return word
	}
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `\''`, `%`, `\%`).Replace(word) + "'"
}

// Put gives table with line as our only entry, or with none if line is empty.
// It also lists the entries of ours that were there.
func Put(table, line string) (changed string, earlier []string) {
	if line != "" {
		line += "\n"
	}
	var out strings.Builder
	for entry := range strings.Lines(table) {
		if text := strings.TrimSpace(entry); strings.HasSuffix(text, mark) {
			earlier, entry, line = append(earlier, text), line, ""
		}
		out.WriteString(entry)
	}
	if line != "" && table != "" && !strings.HasSuffix(table, "\n") {
		out.WriteByte('\n')
	}
	return out.String() + line, earlier
}

// Read gives the user's crontab, which is empty if they have none.
func Read(ctx context.Context) (string, error) {
	table, err := run(ctx, "", "-l")
	// Any other failure must not pass for an empty table, which would then replace the real one.
	if err != nil && (strings.Contains(err.Error(), "no crontab for") || isBusyBoxAbsence(err.Error())) {
		return "", nil
	}
	return table, err
}

func isBusyBoxAbsence(message string) bool {
	return strings.Contains(message, "can't open") && strings.Contains(message, "No such file")
}

// Set makes line our only entry in the user's crontab, or removes ours if line is empty.
func Set(ctx context.Context, line string) error {
	table, err := Read(ctx)
	if changed, _ := Put(table, line); err == nil && changed != table {
		_, err = run(ctx, changed, "-")
	}
	return err
}

func run(ctx context.Context, input, arg string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "crontab", arg)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "LC_ALL=C"), strings.NewReader(input), &stderr
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("there is no crontab program on PATH; install cron, or have another scheduler run `ctxkeel watch --once --scheduled`")
	case err != nil:
		return "", fmt.Errorf("crontab %s: %w: %s", arg, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}
