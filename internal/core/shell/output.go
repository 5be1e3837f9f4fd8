package shell

import (
	"bytes"
	"strings"
	"unsafe"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// Gist is what a command's output says about the work.
type Gist struct {
	// Receipts are commits, as "hash subject", and the addresses of pull requests and issues.
	Receipts []string
	// Faults are the first lines that tell of a failure. A pipe hides the exit code, but not these.
	Faults []string
	// Changed are the paths that git shows as changed.
	Changed []string
}

const (
	mostFaults  = 3
	mostChanged = 200
	// gistEnds is how much is read at each end of an output, in bytes.
	gistEnds = 6 << 10
)

// ReadOutput goes by the shape of the lines alone, so it is the caller who knows whether they came from git or from cat.
func ReadOutput(output []byte) (g Gist) {
	parts := [2][]byte{output}
	if len(output) > 2*gistEnds {
		parts = [2][]byte{output[:gistEnds], output[len(output)-gistEnds:]}
	}
	detailed := false
	for _, part := range parts {
		for raw := range bytes.Lines(part) {
			line := bytes.TrimSpace(raw)
			if len(line) < 4 {
				continue
			}
			text := unsafe.String(unsafe.SliceData(line), len(line)) // only read; what is kept is cloned
			if receipt := receiptIn(text); receipt != "" {
				g.Receipts = append(g.Receipts, strings.Clone(receipt))
			} else if path := changeIn(raw, text); path != "" && len(g.Changed) < mostChanged {
				g.Changed = append(g.Changed, strings.Clone(path))
			} else if fault := IsFault(text); len(g.Faults) < mostFaults && (fault || detailed && hasPosition(text)) {
				g.Faults, detailed = append(g.Faults, strings.Clone(text)), fault
			}
		}
	}
	return g
}

func receiptIn(line string) string {
	if line[0] == '[' { // [main (root-commit) 1a2b3c4] Subject
		head, subject, found := strings.Cut(line, "] ")
		if hash := head[strings.LastIndexByte(head, ' ')+1:]; found && len(hash) >= 7 && strings.Trim(hash, "0123456789abcdef") == "" {
			return hash + " " + subject
		}
	}
	if strings.HasPrefix(line, "https://") && !strings.Contains(line, " ") && !strings.Contains(line, "#") &&
		prose.ContainsAny(line, "/pull/", "/issues/", "/merge_requests/") && !strings.Contains(line, "/new") {
		return line
	}
	return ""
}

// changeIn reads a line of git status, of a diffstat, or of a commit's summary.
func changeIn(raw []byte, line string) string {
	switch {
	case prose.HasAnyPrefix(line, "modified:", "new file:") && raw[0] == '\t':
		_, path, _ := strings.Cut(line, ":")
		return strings.TrimSpace(path)
	case strings.HasPrefix(line, "create mode 100"):
		return line[min(len(line), len("create mode 100644 ")):]
	case raw[2] == ' ' && (raw[0] == ' ' && raw[1] == 'M' || (raw[0] == 'M' || raw[0] == 'A') && (raw[1] == ' ' || raw[1] == 'M')):
		if path := strings.TrimSpace(line[2:]); !strings.Contains(path, " ") {
			return path
		}
	case raw[0] == ' ' && (line[len(line)-1] == '+' || line[len(line)-1] == '-'):
		path, counts, _ := strings.Cut(line, " | ")
		if path = strings.TrimSpace(path); counts != "" && strings.Trim(counts, " 0123456789+-") == "" && !prose.ContainsAny(path, "...", "=>", " ") {
			return path
		}
	}
	return ""
}

// IsFault reports whether a line, trimmed of space, is one in which a test runner, a compiler or a program reports a failure.
func IsFault(line string) bool {
	line = prose.WithoutTaskName(line)
	if prose.HasAnyPrefix(line, "--- FAIL", "FAILED ", "FAIL  ", "FAIL: ", "(fail) ", "not ok ", "✗ ", "× ", "✕ ", "panic: ", "fatal: ", "CONFLICT ",
		"error: ", "error[", "Error: ", "ERROR: ", "E   ", "Uncaught ", "Exception in ") {
		return true
	}
	first, rest, _ := strings.Cut(line[:min(len(line), 200)], " ")
	if !strings.HasSuffix(first, ":") {
		return false
	}
	class := first[strings.LastIndexAny(first, ".[")+1:] // and not a field such as "onError:"
	return 'A' <= class[0] && class[0] <= 'Z' && (strings.HasSuffix(class, "Error:") || strings.HasSuffix(class, "Exception:")) ||
		strings.Count(class, ":") == 3 && class != first && hasPosition(line) && !prose.HasAnyPrefix(rest, "warning", "note", "info", "hint") || // compilers and linters give the column too
		prose.HasAnyPrefix(rest, "error", "undefined", "syntax error", "fatal error", "cannot use", "expected ") && strings.ContainsAny(first, "0123456789")
}

// hasPosition reports whether a line starts like "cart_test.go:12: ".
func hasPosition(line string) bool {
	first, _, _ := strings.Cut(line, ": ")
	_, position, found := strings.Cut(first, ":")
	return found && len(first) < len(line) && position != "" && strings.Trim(position, "0123456789:") == ""
}

// CommitSubject finds the first line of the message in a command that commits, for when git was told to print nothing.
func CommitSubject(command string) string {
	_, rest, found := strings.Cut(command, "git commit")
	if !found {
		return ""
	}
	first, later, _ := strings.Cut(rest, "\n")
	if strings.Contains(first, "<<") {
		subject, _, _ := strings.Cut(strings.TrimSpace(later), "\n")
		return subject
	}
	for _, opening := range []string{`m "`, `m '`} {
		if _, message, found := strings.Cut(first, opening); found {
			subject, _, _ := strings.Cut(message, opening[2:])
			return subject
		}
	}
	return ""
}
