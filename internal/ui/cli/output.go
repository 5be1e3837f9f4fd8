package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// printable replaces what a terminal would obey instead of showing.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// say prints a line, or several, of plain text.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.out, strings.TrimRight(printable(fmt.Sprintf(format, args...)), "\n"))
}

// note prints a remark that is not part of the result.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.err, printable(fmt.Sprintf(format, args...)))
}

func (a *app) warn(err error) {
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			a.note("ctxkeel: warning: %s", strings.TrimSpace(line))
		}
	}
}

// emit prints value as JSON if that was asked for, and otherwise calls text.
func (a *app) emit(value any, text func()) error {
	if !a.json {
		text()
		return nil
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// The colours, as the parameters of an escape sequence.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

func (a *app) coloured() bool {
	return a.engine.Env.Getenv("NO_COLOR") == "" && a.engine.Env.Getenv("TERM") != "dumb"
}

// paint makes text printable, and colours it on a terminal.
func (a *app) paint(colour, text string) string {
	if text = printable(text); colour == "" || text == "" || !a.coloured() || !isTerminal(a.out) {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// table prints rows in columns. Its cells must be printable already.
func table(out io.Writer, rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	buffered := bufio.NewWriter(out)
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row[:len(row)-1] {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		fmt.Fprintln(buffered, strings.TrimRight(line.String()+row[len(row)-1], " "))
	}
	_ = buffered.Flush()
}

// confirm asks a question, and takes anything but a yes for a no.
func (a *app) confirm(question string) error {
	fmt.Fprint(a.err, question+" [y/N] ")
	answer, _ := bufio.NewReader(a.in).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
		return nil
	}
	if !isTerminal(a.in) {
		fmt.Fprintln(a.err)
	}
	return errors.New("nothing was changed; --yes goes ahead without asking")
}

// short puts ~ for the home folder.
func (a *app) short(path string) string {
	if rest, ok := strings.CutPrefix(path, a.engine.Env.Home+string(os.PathSeparator)); ok {
		return "~" + string(os.PathSeparator) + rest
	}
	return path
}
