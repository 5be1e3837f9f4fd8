package redact

import "strings"

// A kind says what a name promises, and so how secret its value must look.
type kind int

const (
	harmless kind = iota
	doubtful      // "key", "sig": only what looks generated
	variable      // "HEROKU_KEY": also what looks like an id
	token         // "api_key", "secret": whatever is not a word
	account       // "login", "credentials": a password that follows a user's name
	verb          // "pass": a password, if nothing else can be meant
	password      // whatever is not code
)

// named finds the value that is given to a telling name: in an assignment, a
// header, a query, a flag, an element or a sentence.
func named(s string, at int) span {
	const maxName = 64
	window := near(s, at)
	end := skip(s[:min(len(s), at+maxName)], at, isWord)
	start := skipBack(s, at, isWord)
	if byteAt(s, start-1) == '\\' && start < at {
		start++ // the letter of an escape
	}
	l := label{span: span{start, end}, kind: classify(s, span{start, end})}
	if l.kind == harmless || strings.HasSuffix(s[:end], rim) { // armour has its own rule
		return span{}
	}
	l.qualified = l.kind >= variable && l.kind != account && (l.kind != token || !oneOf(s[start:end], "token")) && (l.kind != variable || end-start > len("key"))
	if p := l.given(s, window); !p.empty() {
		return p
	}
	if l.inCode(s) {
		return span{}
	}
	return l.nearby(s)
}

// inCode reports whether the name is only part of a path or an expression, which gives it no value.
func (l label) inCode(s string) bool {
	next, after := byteAt(s, l.end), byteAt(s, l.end+1)
	switch {
	case next == '.' && isLetter(after):
		return !strings.ContainsAny(s[l.end:skip(near(s, l.end), l.end, isBare)], "(") || l.kind == doubtful
	case l.kind > token:
		return next == '@' && l.kind == verb
	case in(next, "/@{"), next == '(' && !isQuote(after):
		return true
	}
	compound := has(s[l.start+1:l.end], isUpper) && has(s[l.start:l.end], isLower) || byteAt(s, l.start-1) == '.'
	return compound && (in(next, "),;[") || l.kind == doubtful && next == ' ' && !in(after, ":=("))
}

// given finds the value that the grammar of a language or a sentence gives to a name.
func (l label) given(s, window string) span {
	start, end, k := l.start, l.end, l.kind
	name := s[start:end]
	switch k {
	case account:
		k = doubtful
	case verb:
		k = token
	default:
	}
	i, op := operator(window, end)
	if byteAt(s, end) == '=' && !has(name, isLower) { // the value may begin with a sign
		i, op = end+1, "="
		if isBlank(byteAt(s, i)) || byteAt(s, i) == '=' && !generated(readValue(s, i, "").text) {
			i, op = operator(window, end)
		}
	}
	if op == "" && !in(byteAt(s, end), " >\r\n\"'`") {
		return span{}
	}
	if p := detached(s, end, k); !p.empty() {
		return p
	}
	switch {
	case op != "":
		if p := unquoted(s, i); !p.empty() && l.kind >= variable && !in(byteAt(s, start-1), "?&;") && op != "," {
			return p
		}
		return assigned(s, span{start, end}, k, op, i)
	case s[end] == '>' && byteAt(s, start-1) == '<':
		if v := readValue(s, end+1, "<"); strings.HasPrefix(s[v.end:], "</") && literal(v.text, k) {
			return v.span
		}
	case s[end] != ' ' && s[end] != '\'':
	case name[0] == '-' && s[end] == ' ':
		v := readValue(s, end+1, "")
		if literal(v.text, k) && v.text[0] != '-' && (v.quote != "" || !code(v.text) && !helpText(s, v)) {
			return v.whole(s)
		}
	default:
		return spoken(s, span{start, end}, k)
	}
	return span{}
}

// unquoted spans a generated value at i with all its punctuation, unless that only parts it from the next field.
func unquoted(s string, i int) span {
	v := readValue(s, i, "")
	if v.quote != "" || !generated(v.text) {
		return span{}
	}
	if head := skip(v.text, 0, isToken); in(byteAt(v.text, head), ",;&<") && head >= 6 {
		field := skip(v.text, head+1, func(c byte) bool { return isLetter(c) || c == '_' })
		if field-head > 3 && in(byteAt(v.text, field), "=:") || strings.HasPrefix(v.text[head:], "</") {
			return span{}
		}
	}
	return v.whole(s)
}

// helpText reports whether the word after a flag describes it.
func helpText(s string, v value) bool {
	return only(v.text, isLetter) && (!has(v.text, isLower) || commonWord(v.text) || byteAt(s, v.end) == ' ' && byteAt(s, v.end+1) != '-')
}

// classify judges a name by its last words. The words before it count if it is a single word.
func classify(s string, at span) kind {
	name := s[at.start:at.end]
	for name != "" && !isLetter(name[len(name)-1]) {
		name = name[:len(name)-1]
	}
	head, last := lastWord(name)
	_, before := lastWord(head)
	switch string(new(room).small(last)) {
	case "key":
		return keyKind(s, at, before)
	case "pwd":
		if name == "PWD" && byteAt(s, at.start-1) != ';' {
			return harmless
		}
		return password
	case "pw", "sshpass", "requirepass", "dbpass", "storepass", "keypass", "bindpw", "rootpw":
		return password
	case "pass":
		if name == "PASS" {
			return harmless
		}
		if !has(name, isLower) || oneOf(before, "db admin user root smtp mail ssh") {
			return password
		}
		return verb
	case "auth", "credential", "credentials", "authenticate":
		if name == "AUTH" && byteAt(s, at.end) == ' ' { // as Redis has it
			return password
		}
		return account
	case "sig", "signature":
		return doubtful
	case "", "id", "ids", "name", "file", "path", "url", "uri", "hash", "sha", "type", "arn", "tokens":
		return harmless
	}
	switch {
	case hasSuffixFold(name, "token"):
		if oneOf(before, "page next continuation sync cancel cancellation pad eos bos") || head == "" && oneOf(wordBefore(s, at.start), "design color colour theme") {
			return harmless
		}
		return token
	case hasSuffixFold(name, "password"), hasSuffixFold(name, "passwd"), hasSuffixFold(name, "passphrase"), hasSuffixFold(name, "passcode"),
		hasPrefixFold(last, "password") && len(last) < len("passwordless"), name == "--secret-string":
		return password
	case hasSuffixFold(name, "secret"), hasSuffixFold(name, "secret_key_base"),
		hasSuffixFold(name, "key") && anyOf(name, hasSuffixFold, "apikey secretkey accesskey privatekey authkey"):
		return token
	case oneOf(before, "password secret token key"):
		return doubtful // API_KEY_PROD
	}
	return harmless
}

func keyKind(s string, at span, before string) kind {
	qualifier := before
	if before == "" {
		qualifier = wordBefore(s, at.start)
	}
	switch string(new(room).small(qualifier)) {
	case "api", "secret", "access", "private", "auth", "master", "signing", "encryption", "license", "account", "client", "app", "service", "subscription", "admin":
		return token
	case "public", "pub", "cache", "idempotency", "primary", "foreign", "session", "sort", "partition", "object", "host":
		return harmless
	case "wifi", "wi-fi", "wpa", "wpa2":
		return password
	}
	if before != "" && !has(s[at.start:at.end], isLower) || in(byteAt(s, at.start-1), "?&") ||
		before == "" && qualifier != "" && follows(s, at.start, "this my our new") || before == "" && hasPrefixFold(s[at.end:], " is") {
		return variable
	}
	return doubtful
}

// lastWord splits a name in snake, kebab or camel case before its last word.
func lastWord(name string) (head, last string) {
	i := skipBack(name, len(name), isLower)
	if i == len(name) {
		i = skipBack(name, i, isUpper)
	} else if isUpper(byteAt(name, i-1)) {
		i--
	}
	return strings.TrimRight(name[:i], "_-"), name[i:]
}

// operator reads what joins a name that ends at i to a value, and returns
// where the value begins. op is empty if nothing does.
func operator(s string, i int) (start int, op string) {
	quote := openingQuote(s, i)
	i = skip(s, i+len(quote), func(c byte) bool { return c == ']' || c == '*' })
	i = skip(s, i, isBlank)
	switch rest := s[i:]; {
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "::"):
	case strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, "?="):
		op = rest[:2]
	case strings.HasPrefix(rest, "："):
		op, i = ":", i+len("：")-1
	case in(byteAt(rest, 0), ":="), quote != "" && byteAt(rest, 0) == ',':
		op = rest[:1]
	}
	if op == "" {
		return i, ""
	}
	i += len(op)
	if strings.HasPrefix(s[i:], "** ") { // a bold label
		i += 2
	}
	return skip(s, i, isBlank), op
}

// literal reports whether v, known to be data and not code, is a secret.
func literal(v string, k kind) bool {
	switch {
	case k >= variable && len(v) >= 16 && generated(v) && !identifier(v):
		return true
	case placeholder(v), isPath(v):
		return false
	case k == password:
		return len(v) >= 3 && (!strings.Contains(v, " ") || v[0] != ' ' && (!containsFold(v, "passw") || isDigit(v[len(v)-1])) && !strings.ContainsAny(v, "(){}+"))
	case k == token:
		return len(v) >= 8 && !strings.Contains(v, " ") && !strings.Contains(v, "://") && has(v, isAlnum) &&
			(!wordy(v) || has(v, isDigit) && (has(v, isLetter) || len(v) >= 16))
	}
	return len(v) >= 20 && random(v) && (k == variable || !identifier(v))
}

// assigned judges the value at i, which op gives to name.
func assigned(s string, name span, k kind, op string, i int) span {
	label := s[name.start:name.end]
	before := byteAt(s, name.start-1)
	tight := op == "=" && i == name.end+1
	stops := ""
	switch {
	case in(before, "?&"):
		stops = "&#<>"
	case before == ';':
		stops = ";&"
	case k != password:
		stops = ",;&<"
	}
	if in(byteAt(s, i), "br") && isQuote(byteAt(s, i+1)) { // a Python literal
		i++
	}
	if tight && isQuote(before) && byteAt(s, i) == before {
		return span{} // "password=" ends a string
	}
	v := readValue(s, i, stops)
	if inner := strings.Trim(v.text, "{}"); before == ';' && len(inner) == len(v.text)-2 && (chosen(inner, true) || generated(inner)) {
		return span{v.start + 1, v.end - 1} // a connection string's quotes
	}
	// No language computes a value in these places.
	setting := tight && (!has(label, isLower) || label[0] == '-' || in(before, "?&;"))
	var secret bool
	switch {
	case op == ",": // setenv("API_KEY", "…"), but also any list of words
		secret = v.quote != "" && literal(v.text, k) && (random(v.text) || generated(v.text) || label[0] == '-' && v.text[0] != '-' ||
			k == password && !has(label, isLower) && has(v.text, isLower) && byteAt(s, skipBack(s, name.start-1, isBlank)-1) == '(')
	case byteAt(s, name.start-1) == '/' && strings.HasSuffix(v.text, "/") && chosen(v.text[:len(v.text)-1], true): // s/…/password=X/
		return span{v.start, v.end - 1}
	case v.quote == "" && (code(v.text) || !setting && only(v.text, isDotted) && strings.Contains(v.text, ".") && technical(v.text)):
	case strings.EqualFold(v.text[strings.LastIndexByte(v.text, '.')+1:], label): // key: other.key
	case k == token && !setting && only(label, isLetter) && !has(label[1:], isUpper) && (!has(v.text, isUpper) && strings.ContainsAny(v.text, "-_") && !generated(v.text) || technical(v.text) || oneOf(label, "pass")):
		// A bare "token" or "secret" names much else, and "pass" is left to the looks of its value.
		secret = v.quote != "" && oneOf(label, "pass") && literal(v.text, password) && typed(v.text)
	case setting && k == token:
		secret = literal(v.text, k) || len(v.text) >= 8 && !placeholder(v.text) && has(v.text, isLower) && !containsFold(v.text, "token") && !strings.Contains(v.text, "://")
	case v.quote != "" || setting:
		secret = literal(v.text, k)
	case !literal(v.text, k):
	case k != password:
		secret = !wordy(v.text) || len(v.text) >= 12 && op != ":="
	case op == ":=" || op == "=>":
	default:
		secret = typed(v.text) && (!technical(v.text) || !has(label, isLower)) || plainPassword(s, v) && (!has(v.text, isUpper) || op == ":" && !has(label, isLower))
	}
	if !secret {
		return span{}
	}
	return v.whole(s)
}

// detached finds a value that stands apart from the name that ends at i: after
// a type, in the next cell of a table, or in a "value" field that follows.
func detached(s string, i int, k kind) span {
	window := near(s, i)
	i = skip(window, i+len(openingQuote(window, i)), isBlank)
	quoted := false
	switch byteAt(window, i) {
	case '|':
		v := readValue(s, skip(window, i+1, isBlank), "|")
		after := skip(near(s, v.end), min(len(s), v.end+len(v.quote)), isBlank)
		if byteAt(s, after) == '|' && literal(v.text, k) && typed(v.text) && !technical(v.text) && !code(v.text) && has(v.text, isLetter) {
			return v.span
		}
		return span{}
	case ':': // password: str = "…"
		i, quoted = skip(window, skip(window, i+1, isBlank), isLetter), true
	default:
		i = skip(window, i, func(c byte) bool { return c <= ' ' || c == ',' || c == '"' })
		if !hasPrefixFold(window[i:], "value") {
			return span{}
		}
		i += len("value")
	}
	i, op := operator(window, i)
	if op != "=" && (quoted || op != ":") {
		return span{}
	}
	if v := readValue(s, i, ""); literal(v.text, k) && (v.quote != "" || !quoted && !code(v.text)) {
		return v.whole(s)
	}
	return span{}
}

// typed reports whether v has the digits or signs that mark it as no word.
func typed(v string) bool {
	return len(v) >= 4 && (has(v, isDigit) || has(v, isLetter) && strings.ContainsAny(v, "!@#$%^&") || !wordy(v))
}

// plainPassword reports whether a bare word that ends its line is a password,
// as in YAML, rather than a variable or a type.
func plainPassword(s string, v value) bool {
	return len(v.text) >= 5 && endsLine(s, skip(near(s, v.end), v.end, isBlank)) &&
		!commonWord(v.text) && !technical(v.text) && !anyOf(v.text, containsFold, "pass pw _")
}
