package prose

import (
	"strings"
)

// lookAhead is how much of a line is enough to tell a machine's from a person's.
const lookAhead = 240

// isPasted reports whether a line, trimmed of space, is log, trace, diff or code.
// A line that is alone in its prompt may be a path or a setting, typed on purpose.
func isPasted(line string, alone bool) bool {
	if hasPastedStart(line) {
		return true
	}
	body := WithoutBullet(line)
	if body == "" || hasCodeEnd(body) {
		return true
	}
	body = body[:min(len(body), lookAhead)]
	return isLogLine(body) || !alone && isMostlySymbols(body)
}

func hasPastedStart(line string) bool {
	switch line[0] {
	case '{', '}', '|':
		return true
	case '+':
		return !strings.HasPrefix(line, "+ ") && !strings.HasPrefix(line, "+1") || strings.HasPrefix(line, "+  ")
	case '"':
		return strings.Contains(line[:min(len(line), 60)], `":`)
	case '<':
		return strings.HasSuffix(line, ">") && strings.Count(line, " ") < 3
	case 'a':
		return strings.HasPrefix(line, "at ") && (strings.HasSuffix(line, ")") && strings.Count(line, " ") < 5 || hasPosition(line))
	}
	return HasAnyPrefix(line, "$ ", "// ", "/*", "@@ ", "--- ", "===", "diff --git", "#include", "#!", "❯ ", "➜ ", "│", "├", "└", "⎿", "⏺", "✓", "✗", "PS C:",
		"Traceback (", `File "`, "Caused by:", "goroutine ", "panic:", "fatal:", "error:", "error[", "warning:", "hint:", "remote:", "npm ERR", "npm WARN", "npm warn", "npm error", "Uncaught ", "Exception in ")
}

func hasCodeEnd(line string) bool {
	switch line[len(line)-1] {
	case '{', '\\':
		return true
	case ';':
		return strings.Contains(line, " = ") || strings.Count(line, "(") > strings.Count(line, " (") || HasAnyPrefix(line, "return", "import ", "break")
	case ':':
		return HasAnyPrefix(line, "def ", "class ", "async def ") && strings.Count(line, " ") < 2+2*strings.Count(line, "(")+strings.Count(line, ",")
	}
	switch first, rest, _ := strings.Cut(line, " "); first {
	case "const", "let", "var":
		name, _, assigns := strings.Cut(rest, " = ")
		return assigns && strings.Count(name, " ") < 2
	case "import":
		return !strings.Contains(rest, " ") || strings.Contains(rest, ` from "`) || strings.Contains(rest, " from '")
	case "from":
		_, rest, _ = strings.Cut(rest, " ")
		return strings.HasPrefix(rest, "import ")
	}
	return false
}

// isLogLine looks for a level, an error's name, a task's, a time or a source position at the start.
func isLogLine(line string) bool {
	first, rest, _ := strings.Cut(strings.Replace(line, "\t", " ", 1), " ")
	second, _, _ := strings.Cut(rest, " ")
	switch strings.Trim(first, "[]:") {
	case "INFO", "DEBUG", "TRACE", "WARN", "ERROR", "FATAL", "FAIL", "FAILED", "PASS", "PASSED":
		return true
	}
	if strings.HasSuffix(first, "Error:") || strings.HasSuffix(first, "Exception:") || strings.HasSuffix(first, "Warning:") && first != "Warning:" {
		return true
	}
	if WithoutTaskName(line) != line && strings.Contains(first, ":") { // "[lint:go]"; a person may write "[bug]"
		return true
	}
	stamp := strings.TrimPrefix(first, "[")
	if stamp != "" && isDigit(stamp[0]) && (strings.Count(stamp, ":") >= 2 || strings.Count(second, ":") >= 2) {
		return true
	}
	return strings.HasSuffix(first, ":") && hasPosition(first)
}

// WithoutTaskName removes the like of "[lint] ", with which a task runner starts each line of a task's output.
func WithoutTaskName(line string) string {
	if first, rest, _ := strings.Cut(line, " "); strings.HasPrefix(first, "[") && strings.HasSuffix(first, "]") {
		return strings.TrimSpace(rest)
	}
	return line
}

// hasPosition looks for the ":12" of "main.go:12".
func hasPosition(s string) bool {
	for i := 1; i+1 < len(s); i++ {
		if s[i] == ':' && isLetter(s[i-1]) && isDigit(s[i+1]) {
			return true
		}
	}
	return false
}

// isMostlySymbols weighs plain words against code-like ones. What is in backticks
// counts for neither, since people quote commands in their rules.
func isMostlySymbols(line string) bool {
	var words, code int
	quoted := false
	for field := range strings.FieldsSeq(line) {
		letters, symbols, ticks := 0, 0, 0
		for i := range len(field) {
			switch c := field[i]; {
			case isLetter(c):
				letters++
			case c >= 0xe0 && c != 0xe2: // scripts without spaces: a field holds many words
				words++
			case c >= 0xc3 && c != 0xe2:
				letters, words = letters+1, words+1
			case c == '`':
				ticks++
			case c == '=' || c == '{' || c == '}' || c == '[' || c == '\\' || c == '|' || c == '<' || c == '(' && i > 0:
				symbols++
			}
		}
		switch {
		case quoted || ticks > 0:
			quoted = quoted != (ticks%2 == 1)
		case strings.HasPrefix(field, "http"):
			words++
		case symbols > 0 || len(field) > 32 && letters > 0 || len(field) > 6 && letters > 0 && isDigit(field[0]) && letters < len(field)*2/3:
			code += 2
		case letters > 0:
			words += 2
		case len(field) > 1:
			code++
		}
	}
	return code >= words && (code > 0 || !strings.Contains(line, "`"))
}

// WithoutBullet removes a list marker such as "-" or "2.".
func WithoutBullet(line string) string {
	marker, rest, found := strings.Cut(line[:min(len(line), 5)], " ")
	if !found {
		return line
	}
	switch strings.TrimLeft(marker, "0123456789") {
	case "-", "*", "+", "•", "–", ".", ")":
		return strings.TrimSpace(line[min(len(line), 5)-len(rest):])
	}
	return line
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
