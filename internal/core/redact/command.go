package redact

import "strings"

// A command takes a password after a flag that means nothing elsewhere.
type command struct {
	program string
	flags   string
	joined  bool // the value touches the flag; after a space comes something else
	user    bool // the value is user:password
}

func commands() []command {
	return []command{
		{program: "mysql", flags: "-p", joined: true},
		{program: "mariadb", flags: "-p", joined: true},
		{program: "curl ", flags: "--user --proxy-user -u", user: true},
		{program: "sshpass ", flags: "-p"},
		{program: "redis-cli ", flags: "-a"},
		{program: "mongosh ", flags: "-p"},
		{program: "mongodump ", flags: "-p"},
		{program: "sqlcmd ", flags: "-P"},
		{program: "docker login ", flags: "-p"},
	}
}

func (c command) find(s string, at int) span {
	if !startsWord(s, at) {
		return span{}
	}
	window := near(s, at+reach)
	if !strings.Contains(window[at:], " -") {
		return span{}
	}
	for i := at; i < len(window); i++ {
		if s[i] == '\\' && in(byteAt(s, i+1), "\r\n") {
			i = skip(window, i+1, func(c byte) bool { return c == '\r' }) // the line continues
			continue
		}
		if endsLine(s, i) || s[i] == ' ' && (in(byteAt(s, i+1), "|&") || c.program == "sshpass " && strings.HasPrefix(s[i:], " ssh ")) {
			break
		}
		if s[i] != '-' || !isBlank(byteAt(s, i-1)) {
			continue
		}
		for flag := range strings.SplitSeq(c.flags, " ") {
			if !strings.HasPrefix(s[i:], flag) {
				continue
			}
			if p := c.argument(s, i+len(flag)); !p.empty() {
				return p
			}
		}
	}
	return span{}
}

func (c command) argument(s string, i int) span {
	switch {
	case !c.joined && in(byteAt(s, i), " ="):
		i = skip(near(s, i), i+1, isBlank)
	case byteAt(s, i) == '-': // --user-agent
		return span{}
	}
	v := readValue(s, i, "")
	if c.user {
		colon := strings.IndexByte(v.text, ':')
		if colon < 0 {
			return span{}
		}
		if v.text = v.text[colon+1:]; v.text == "" && !wordy(s[v.start:v.start+colon]) {
			return span{v.start, v.start + colon} // a key given as the user
		}
		v.start += colon + 1
	}
	if placeholder(v.text) || v.text[0] == '-' || c.joined && mapsPort(v.text) {
		return span{}
	}
	return v.whole(s)
}

func sqlPassword(s string, at int) span {
	if v := readValue(s, at+len("identified by "), ""); v.quote == "'" && literal(v.text, password) {
		return v.whole(s)
	}
	return span{}
}

func mapsPort(v string) bool {
	from, to, ok := strings.Cut(v, ":")
	return ok && only(from, isDigit) && only(to, isDigit)
}
