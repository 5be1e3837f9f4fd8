package redact

import (
	"cmp"
	"strings"
)

// urlPassword finds the password, or a lone token, before a URL's host.
func urlPassword(s string, at int) span {
	start := at + len("://")
	end := skip(s, start, func(c byte) bool { return c > ' ' && !in(c, "/\"`<>\\") })
	if _, port, ok := strings.Cut(s[start:end], ":"); ok && !strings.ContainsAny(port, "@]") && !isDigit(byteAt(port, 0)) && byteAt(s, end) == '/' {
		// What is no port is a password with a slash in it.
		if more := skip(near(s, end), end, isToken); byteAt(s, more) == '@' && port != "" && isAlnum(port[0]) {
			end = more + 1
		}
	}
	host := strings.LastIndexByte(s[start:end], '@')
	if host < 0 {
		return span{}
	}
	user, password, both := strings.Cut(s[start:start+host], ":")
	switch {
	case !both && random(user):
		return span{start, start + host}
	case !both, placeholder(password), strings.ContainsAny(user, "?#',["):
		return span{}
	}
	return span{start + len(user) + 1, start + host}
}

// userInfo finds the password in user:password@host, whatever it holds and whether or not a scheme comes first.
func userInfo(s string, at int) span {
	host := s[at+1 : skip(near(s, at), at+1, isBare)]
	start := skipBack(s, at, isBare)
	if at-start < 4 || !isAlnum(byteAt(host, 0)) && !strings.HasPrefix(host, "//") || strings.Contains(host, "@") {
		return span{}
	}
	socket := strings.HasPrefix(host, "tcp(") || strings.HasPrefix(host, "unix(")
	separator, text := ":", s[start:at]
	if _, rest, ok := strings.Cut(text, "://"); ok {
		text = rest
	} else if _, rest, ok := strings.Cut(text, ":thin:"); ok || oneOf(wordBefore(s, start), "sqlplus expdp impdp connect conn") {
		separator, text = "/", cmp.Or(rest, text)
	}
	user, v, ok := strings.Cut(text, separator)
	if user = user[strings.LastIndexAny(user, "=(")+1:]; !ok || !only(user, isDotted) || user == "mailto" || oneOf(user, "email mail to from cc bcc author user login username sip npm") && !socket && !generated(v) {
		return span{}
	}
	port := isDigit(byteAt(v, 0)) && byteAt(v, skip(v, 0, isDigit)) == '/'
	if socket && literal(v, password) || chosen(v, false) || generated(v) && !port {
		return span{at - len(v), at}
	}
	return span{}
}

// authorization finds the credentials of the header, after their scheme.
func authorization(s string, at int) span {
	i, op := operator(near(s, at), at+len("authorization"))
	if op == "" {
		return span{}
	}
	i += len(openingQuote(s, i))
	scheme := skip(near(s, i), i, isWord)
	known := byteAt(s, scheme) == ' ' && oneOf(s[i:scheme], "basic bearer token bot apikey key negotiate ntlm oauth ssws")
	if known || byteAt(s, scheme) == ' ' && wordy(s[i:scheme]) {
		i = scheme + 1
	}
	v := s[i:skip(near(s, i), i, isToken)]
	if placeholder(v) || !random(v) && (!known || len(v) < 8 || wordy(v) && !has(v, isDigit) && !strings.HasSuffix(v, "=")) {
		return span{}
	}
	return span{i, trimDots(s, skip(s, i, isToken))}
}

func bearer(s string, at int) span {
	i := at + len("bearer ")
	if !random(s[i:skip(near(s, i), i, isToken)]) {
		return span{}
	}
	return span{i, trimDots(s, skip(s, i, isToken))}
}

func isCookie(c byte) bool { return isToken(c) || in(c, "%:|!*") }

// cookie spans a Cookie header from its first secret value to its last.
func cookie(s string, at int) span {
	end := at + len("cookie")
	i, op := operator(near(s, at), end)
	if op == "" && strings.HasSuffix(s[:at], "--") {
		i = skip(near(s, end), end, isBlank)
	} else if op == "" {
		return span{}
	}
	i += len(openingQuote(s, i))
	var values span
	for !values.empty() || i < at+8*reach {
		name := skip(near(s, i), i, isDotted)
		if name == i || byteAt(s, name) != '=' || oneOf(s[i:name], "path domain expires max-age samesite") {
			return values
		}
		end := skip(near(s, name), name+1, isCookie)
		if v := s[name+1 : end]; len(v) >= 6 && !placeholder(v) && (has(v, isDigit) || !wordy(v)) {
			if values.empty() {
				values.start = name + 1
			}
			end = skip(s, end, isCookie)
			values.end = end
		}
		if byteAt(s, end) != ';' {
			return values
		}
		i = skip(s, end+1, isBlank)
	}
	return values
}
