package redact

import "strings"

// wild are the signs that people and generators put in passwords, and that names seldom hold.
const wild = "!@#$%^&*"

// promising is a quick test that every generated or chosen value passes, and that most words and names fail.
func promising(v string) bool {
	for i := 1; i < len(v); i++ {
		if c := v[i]; !isLower(c) && (isDigit(c) || c != ' ' && c < 'A' && in(c, "!@#$%^") || isUpper(c) && isAlnum(v[i-1]) && !isLower(byteAt(v, i+2))) {
			return true
		}
	}
	return false
}

// generated reports whether v looks made by a machine, with or without punctuation.
func generated(v string) bool {
	if len(v) < 12 || !promising(v) || !has(v, isLetter) || has(v, func(c byte) bool { return c <= ' ' || c > '~' }) {
		return false
	}
	words, signs := inWords(v), count(v, func(c byte) bool { return in(c, "!@#$%^") })
	switch {
	case words*2 >= count(v, isAlnum) && (len(v) < 24 || words*3 >= count(v, isAlnum)*2):
		return false
	case wordy(v) && (words*3 > len(v) || !has(v, isLower) || !has(v, isUpper) && signs < 3):
		return false
	case filler(v), strings.Contains(v, mark), anyOf(v, strings.Contains, "a-z A-Z 0-9 ://"), address(v):
		return false
	case only(v, func(c byte) bool { return isWord(c) || isBase64(c) }):
		return !strings.ContainsAny(v, "/-_=") || !compound(v) && (!oneOf(stem(v), standards) || has(v, isLower))
	case only(v, isDotted) && compound(v):
		return false
	}
	// Code and file names have few such signs, and more words.
	return signs > 0 && !wordy(v) || signs > 1 && words*4 < len(v) || !wordy(v) && words*4 < len(v) && strings.Count(v, ".") <= len(v)/6
}

// followers lists, for each letter, those that commonly come after it in English words.
var followers = [26]string{
	"bcdfgiklmnprstuvwxy", "abeilorsuy", "aceghiklmnoprstuvy", "adefilmnorsuv", "abcdefghilmnopqrstuvwxy", "acdefiloprstu", "aceghilnoprsu",
	"aeimortu", "abcdefglmnoprstvxz", "eosu", "aegins", "abdegilopstuy", "abceimopsu", "abcdefgiklmnopqrstuvw",
	"abcdfgiklmnoprstuvw", "acehiloprstu", "u", "abcdefgiklmnoprstuvy", "aceghiklmoprstuwy", "acdefhilmoprstuxy", "abcdefgilmnprst",
	"aeio", "aehinors", "aceipt", "imnpst", "e",
}

// inWords counts the letters of v that read as part of a word.
func inWords(v string) (n int) {
	run := 0
	for i := range len(v) + 1 {
		c, before := byteAt(v, i), byteAt(v, i-1)
		if run > 0 && isLetter(c) && (isLower(c) == isLower(before) || run == 1 && isLower(c)) && in(c|0x20, followers[(before|0x20)-'a']) {
			run++
			continue
		}
		if run > 3 || run == 3 && has(v[i-3:i], isLower) {
			n += run
		}
		if run = 0; isLetter(c) {
			run = 1
		}
	}
	return n
}

// compound reports whether v is put together from words and numbers, as paths and the names of builds and models are.
func compound(v string) bool {
	plain := 0
	for i := 0; i < len(v); i++ {
		end := skip(v, i, isAlnum)
		if part := v[i:end]; only(part, isDigit) || wordy(part) && (len(part) < 4 || inWords(part)*2 >= len(part) || !has(part, isLower) && only(part, isLetter)) {
			plain += len(part) + 1
		}
		i = end
	}
	return plain*3 > len(v)*2 && !identifier(v)
}

// chosen reports whether v looks like a password that somebody thought up, and like nothing else.
// One digit is enough only where the sentence has said outright that v is the value.
func chosen(v string, outright bool) bool {
	if len(v) < 6 || len(v) > 64 || !has(v, isLetter) || has(v, func(c byte) bool { return c <= ' ' || in(c, `()[]{}<>=/\|:,;`) }) {
		return false
	}
	digits := count(v, isDigit)
	signed := strings.ContainsAny(strings.Trim(v, "*&@#$"), wild) && (digits > 0 || has(v[1:], isUpper) && has(v, isLower) && isAlnum(v[0]) && (isUpper(v[0]) || v[len(v)-1] != '!'))
	switch {
	case digits == 0 && !signed, placeholder(v), technical(v):
		return false
	case signed:
		return true
	case oneOf(stem(v), products), len(stem(v)) <= 4 && oneOf(v[len(stem(v)):], "16 32 64 128 256 512"), slug(v), only(v, isHex), !has(v, isLower):
		return false
	case !wordy(v) && inWords(v)*2 < len(v):
		return !strings.ContainsAny(v, "_-.")
	case isLower(v[0]) && has(v, isUpper): // a name in code
		return outright && digits > 2
	}
	body := strings.TrimRight(v, wild)
	return isAlnum(v[0]) && isDigit(byteAt(body, len(body)-1)) && digits > 1 || outright && only(v, isAlnum) && !has(v[1:], isUpper)
}

// Names that take a number. Only a setting can make a password of a standard's; a product's needs a sentence that says so.
const (
	standards = "sha md aes rsa hs rs es ps ed ecdsa utf base argon bcrypt scrypt pbkdf blake chacha hmac crc oauth auth saml tls ssl http ipv " +
		"iso rfc nist fips cve cwe erc bip pkcs x v int uint float varchar char uuid wpa"
	products = "python node java jdk go php ruby dotnet net react vue angular next windows win macos ios android ubuntu debian centos rhel office " +
		"postgres postgresql pg mysql mariadb oracle redis chrome firefox safari iphone gpt claude gemini llama qwen amd arm " +
		"error err status code issue ticket bug pr step phase sprint line mode port page table field column version build release user host server migration"
)

// stem returns the letters with which v begins.
func stem(v string) string { return v[:skip(v, 0, isLetter)] }

// technical reports whether v is a standard, a measure, a version, a ticket, a flag, a file or an address.
func technical(v string) bool {
	head := stem(v)
	rest := v[len(head):]
	switch {
	case strings.Contains(v, "://"), address(v), isPath(v), strings.Contains(v, ".*") && wordy(v):
		return true
	case byteAt(v, 0) == '#' && only(v[1:], isHex), byteAt(v, 0) == '@' && only(v[1:], isWord): // a colour, a handle
		return true
	case oneOf(head, "pr mr issue gh bug") && byteAt(rest, 0) == '#', strings.Contains(v, "|") && wordy(v) && inWords(v)*2 > len(v):
		return true
	case strings.ContainsAny(v, "!#$%^&*"):
		return false
	case oneOf(head, standards) && (inWords(rest) > 0 || len(rest) <= 12 && (len(head) > 2 || wordy(v))) && (isDigit(byteAt(rest, 0)) || in(byteAt(rest, 0), "-_")):
		return wordy(v) || !only(v, isAlnum) || len(v) < 12
	case !wordy(v) && !compound(v) && inWords(v)*2 < len(v):
		return false
	case head == "": // 8-character, 250ms, 1Password, --flag
		return v != "" && (v[0] == '-' || !only(v, isDigit) && (!only(v, isAlnum) || skip(v, 0, isDigit) == 1 || count(v, isLetter) < 3))
	case !has(head, isLower) && byteAt(rest, 0) == '-' && isDigit(byteAt(rest, 1)):
		return true
	}
	_, after, dotted := strings.Cut(v, ".")
	return strings.Contains(v, "/") || dotted && after != "" && (!isDigit(after[0]) || isDigit(v[len(v)-len(after)-2])) && (!isUpper(after[0]) || strings.Contains(after, "_") && !has(after, isLower))
}

// address reports whether v is a mail address, a user at a host, or a package at a version.
func address(v string) bool {
	name, host, ok := strings.Cut(v, "@")
	dot := strings.LastIndexByte(host, '.')
	return ok && dot > 0 && dot < len(host)-1 && !has(host, isUpper) && only(host, isDotted) && only(name, func(c byte) bool { return isDotted(c) || in(c, "+/") })
}

// slug reports whether v is a name of several words in one case, as in color-primary-500.
func slug(v string) bool {
	i := strings.IndexAny(v, "-_")
	return i >= 0 && has(v[i:], isLetter) && (!has(v, isUpper) || !has(v, isLower)) && only(v, isDotted) && compound(v)
}

// grouped returns the end of a password that is shown as four groups of four letters, or 0.
func grouped(s string, i int) int {
	const length = len("abcd efgh ijkl mnop")
	for at := i; at < i+length; at += 5 {
		if skip(s[:min(len(s), at+5)], at, isLower) != at+4 || at+4 < i+length && byteAt(s, at+4) != ' ' {
			return 0
		}
	}
	if inWords(s[i:i+length]) > 13 {
		return 0 // four words
	}
	return i + length
}
