package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
)

// plain makes any text one line that a terminal only shows.
func plain(text string) string {
	const longest = 10_000
	return prose.Line(strings.ToValidUTF8(text, "\uFFFD"), longest)
}

// wrap makes any text lines of at most width that a terminal only shows. It keeps their indents.
func wrap(text string, width int) (lines []string) {
	const unbroken = "\u2011" // stands in for a hyphen, so that flags and ids stay whole
	for line := range strings.Lines(text) {
		indent := strings.Repeat(" ", min(len(line)-len(strings.TrimLeft(line, " \t")), width/4))
		wrapped := ansi.Wrap(strings.ReplaceAll(plain(line), "-", unbroken), max(1, width-len(indent)), "")
		for part := range strings.SplitSeq(strings.ReplaceAll(wrapped, unbroken, "-"), "\n") {
			lines = append(lines, indent+part)
		}
	}
	return lines
}

func spaces(n int) string { return strings.Repeat(" ", max(0, n)) }

// left and right fit text to a width, against one side.
func left(text string, width int) string {
	text = ansi.Truncate(text, width, "…")
	return text + spaces(width-ansi.StringWidth(text))
}

func right(text string, width int) string {
	return left(spaces(width-ansi.StringWidth(text))+text, width)
}

// squeeze cuts the middle out of a name, whose two ends tell it from the others.
func squeeze(text string, width int) string {
	const tail = 7
	full := ansi.StringWidth(text)
	if full <= width || width <= tail+2 {
		return text
	}
	end := ansi.TruncateLeft(text, full-tail, "")
	return ansi.Truncate(text, width-ansi.StringWidth(end), "…") + end
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func age(at *time.Time, now time.Time) string {
	const day = 24 * time.Hour
	if at == nil {
		return "-"
	}
	switch since := now.Sub(*at); {
	case since < time.Minute:
		return "now"
	case since < time.Hour:
		return fmt.Sprintf("%dm", since/time.Minute)
	case since < 2*day:
		return fmt.Sprintf("%dh", since/time.Hour)
	default:
		return fmt.Sprintf("%dd", since/day)
	}
}

// A style is the parameters of an escape sequence. The empty one leaves text as it is.
type style string

const (
	bold    style = "1"
	faint   style = "2"
	inverse style = "7"
)

// on ends only what it began, so that the selected row's background carries on.
func (s style) on(text string) string {
	if s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[22;27;39m"
}

// theme keeps to the terminal's own colours, except where they are known to be hard to read.
type theme struct {
	colour bool
	// known says that the terminal has told its background.
	known, dark bool
}

func (t theme) level(level policy.Level) style {
	switch {
	case !t.colour:
		return ""
	case level == policy.OK:
		return "32"
	case level == policy.Warning && t.known && !t.dark:
		return "38;5;130" // yellow vanishes on white
	case level == policy.Warning:
		return "33"
	}
	return "31"
}

func (t theme) health(r *engine.Report) style {
	if r.Stuck != nil {
		return t.level(policy.Lockdown)
	}
	return t.level(r.Level)
}

// highlight shades the selected row, if it knows what shade would do.
func (t theme) highlight(line string) string {
	switch {
	case !t.colour || !t.known:
		return line
	case t.dark:
		return "\x1b[48;5;236m" + line + "\x1b[49m"
	}
	return "\x1b[48;5;254m" + line + "\x1b[49m"
}
