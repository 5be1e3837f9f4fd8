package redact

import "strings"

// privateKey finds the body of an armoured private key. The closing line may
// be missing, and the lines may be escaped, quoted, numbered or joined.
func privateKey(s string, at int) span {
	label, _, closed := strings.Cut(near(s, at)[at+len("-----BEGIN"):], "-----")
	if !closed || !containsFold(label, "PRIVATE KEY") {
		return span{}
	}
	return keyBody(s, at+len("-----BEGIN")+len(label)+len("-----"))
}

func puttyKey(s string, at int) span {
	return keyBody(s, skip(s, at+len("Private-Lines:"), func(c byte) bool { return isBlank(c) || isDigit(c) }))
}

// keyBody spans the long runs of base64 that follow from, and the short one
// that ends them. Headers may stand before the first, little between the rest.
func keyBody(s string, from int) span {
	const fullLine, maxGap = 20, 32
	var body, tail span
	for i, limit := from, from+reach; i < min(len(s), limit); {
		switch {
		case strings.HasPrefix(s[i:], "-----"):
			if !tail.empty() && hasPrefixFold(s[i:], "-----END") {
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
