package redact

import "strings"

// A command takes a password after a flag that means nothing elsewhere.
type command struct {
	program string
	flags   string
	joined  bool   // the value touches the flag; after a space comes something else
	user    string // what parts the user from the password, if the value holds both
}

func commands() []command {
	return []command{
		{program: "mysql", flags: "-p", joined: true},
		{program: "mariadb", flags: "-p", joined: true},
		{program: "curl ", flags: "--user --proxy-user -u", user: ":"},
		{program: "http ", flags: "--auth -a", user: ":"},
		{program: "smbclient ", flags: "-U", user: "%"},
		{program: "lftp ", flags: "-u", user: ","},
		{program: "sshpass ", flags: "-p"},
		{program: "redis-cli ", flags: "-a"},
		{program: "mongosh ", flags: "-p"},
		{program: "mongodump ", flags: "-p"},
		{program: "sqlcmd ", flags: "-P"},
		{program: "docker login ", flags: "-p"},
		{program: "ssh-keygen ", flags: "-N -P"},
		{program: "openssl enc ", flags: "-k"},
		{program: "ldap", flags: "-w"},
		{program: "zip ", flags: "-P"},
		{program: "unzip ", flags: "-P"},
		{program: "7z ", flags: "-p", joined: true},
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
		if cluster := skip(window, i+1, isLetter); c.program == "curl " && s[cluster-1] == 'u' && byteAt(s, cluster) == ' ' {
			if p := c.argument(s, cluster); !p.empty() { // -su
				return p
			}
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
	if c.user != "" {
		colon := strings.Index(v.text, c.user)
		if colon < 0 {
			return span{}
		}
		if v.text = v.text[colon+1:]; v.text == "" && !wordy(s[v.start:v.start+colon]) {
			return span{v.start, v.start + colon} // a key given as the user
		}
		v.start += colon + 1
	}
	if !generated(v.text) && (placeholder(v.text) || v.text[0] == '-') || c.joined && mapsPort(v.text) {
		return span{}
	}
	return v.whole(s)
}

// flagP finds a password after -p, in any command. Where no -u names a user, it must look more like one.
func flagP(s string, at int) span {
	if byteAt(s, at+3) != ' ' {
		return span{}
	}
	v := readValue(s, at+len(" -p "), "")
	if !chosen(v.text, true) && !generated(v.text) {
		return span{}
	}
	line := s[skipBack(s, at, func(c byte) bool { return c != '\n' }):at]
	if !containsFold(line, " -u ") && (anyOf(line, strings.Contains, "mkdir git cp") || !has(v.text, isUpper) || strings.Contains(v.text, "/")) {
		return span{}
	}
	return v.whole(s)
}

// pgpass finds the last field of host:5432:database:user:password.
func pgpass(s string, at int) span {
	i := at + len(":5432:")
	for range 2 {
		if i = skip(near(s, i), i, func(c byte) bool { return isWord(c) || c == '*' }) + 1; byteAt(s, i-1) != ':' {
			return span{}
		}
	}
	if v := readValue(s, i, ""); literal(v.text, password) {
		return v.whole(s)
	}
	return span{}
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
