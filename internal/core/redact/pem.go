package redact

import "strings"

const (
	rim      = "-----"
	fullLine = 20 // the least base64 that counts as a line of a key
	maxGap   = 32 // the most bytes between two such lines
)

// privateKey finds an armoured private key. The closing line may be missing,
// and the lines may be escaped, quoted, numbered or joined. The armour after
// the label goes too, or secret scanners would still see a key.
func privateKey(s string, at int) span {
	isLabel := func(c byte) bool { return isAlnum(c) || c == ' ' }
	start := skip(near(s, at), at+len(rim), isLabel)
	if !strings.HasPrefix(s[start:], rim) || !containsFold(s[at:start], "PRIVATE KEY") {
		return span{}
	}
	body := keyBody(s, start+len(rim))
	if body.empty() {
		return span{}
	}
	gap, rest, _ := strings.Cut(near(s, body.end)[body.end:], rim+"END")
	if label := skip(rest, 0, isLabel); len(gap) <= maxGap && strings.HasPrefix(rest[label:], rim) {
		body.end += len(gap) + len(rim+"END") + label + len(rim)
	}
	return span{start, body.end}
}

func puttyKey(s string, at int) span {
	return keyBody(s, skip(s, at+len("Private-Lines:"), func(c byte) bool { return isBlank(c) || isDigit(c) }))
}

// keyBody spans the long runs of base64 that follow from, and the short one
// that ends them. Headers may stand before the first, little between the rest.
func keyBody(s string, from int) span {
	var body, tail span
	for i, limit := from, from+reach; i < min(len(s), limit); {
		switch {
		case strings.HasPrefix(s[i:], rim):
			if !tail.empty() && hasPrefixFold(s[i:], rim+"END") {
				body.end = tail.end
			}
			return body
		case strings.HasPrefix(s[i:], mark):
			return body
		case s[i] == '\\' && in(byteAt(s, i+1), "nrt"):
			i += 2
		case !isBase64(s[i]):
			i++
		default:
			run := span{i, skip(s, i, isBase64)}
			text := s[run.start:run.end]
			i = run.end
			switch {
			case len(text) >= fullLine && (!body.empty() || !wordy(text) || strings.HasPrefix(text, "MI")):
				if body.empty() {
					body.start = run.start
				}
				body.end, tail, limit = run.end, span{}, run.end+maxGap
			case !body.empty() && has(text, isLetter):
				tail, limit = run, max(limit, run.end+maxGap/2)
				if run.end == len(s) && !wordy(text) {
					body.end = run.end
				}
				limit = min(limit, body.end+3*maxGap)
			}
		}
	}
	return body
}
