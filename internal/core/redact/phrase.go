package redact

import "strings"

// withPhrases adds the labels that are not read as part of a name: other languages' words,
// slips of the keyboard, and what commands and libraries call a login.
func withPhrases(all []rule) []rule {
	add := func(k kind, foreign bool, list string) {
		for cue := range strings.SplitSeq(list, "|") {
			all = append(all, rule{cue, func(s string, at int) span {
				end := at + len(cue)
				switch {
				case !isLetter(s[end-1]):
				case foreign && len(cue) > len("clave"): // it may be inflected, or end a compound
					end = skip(near(s, end), end, isLower)
				case isLower(byteAt(s, end)), isLower(s[at]) && !startsWord(s, at):
					return span{}
				}
				if s[end-1] == ',' {
					end -= len(`",`)
				}
				return label{span: span{at, end}, kind: k, foreign: foreign}.nearby(s)
			}})
		}
	}
	add(password, true, "passwort|kennwort|wachtwoord|contraseña|contrasena|clave|mot de passe|mdp|senha|palavra-passe|parola|hasło|haslo|heslo|"+
		"lösenord|adgangskode|passord|salasana|jelszó|şifre|Şifre|sifre|kata sandi|mật khẩu|пароль|парол|κωδικ|"+
		"密码|密碼|口令|パスワード|暗証番号|비밀번호|비번|암호|패스워드|كلمة المرور|كلمة السر|رمز عبور|סיסמה|סיסמא|पासवर्ड|পাসওয়ার্ড|รหัสผ่าน")
	add(token, true, "schlüssel|sleutel|clé|jeton|chave|chiave|llave|secreto|segredo|klucz|nyckel|anahtar|ключ|токен|секрет|"+
		"密钥|秘钥|密鑰|金鑰|令牌|キー|トークン|シークレット|api 키|토큰|시크릿|مفتاح")
	add(account, true, "zugangsdaten|anmeldedaten|credenciales|credenciais|credenziali|identifiants|логин|账号|帳號")
	add(password, false, "pasword|passwrd|paswd|psw|pswd|p/w|psk|masterauth|securestring|identified by|identified with|htpasswd|net user|add_user| /p:")
	add(token, false, "appid=|_pat=|_salt")
	add(account, false, "login|log in|logon|sign in|creds|account|username|basicauth|getconnection|wifi.begin|\"root\",|'root',|\"admin\",|'admin',")
	return append(all, rule{"pin", pin}, rule{"sudo -s", piped}, rule{"chpasswd", piped}, rule{"password-stdin", piped}, rule{"token-stdin", piped}, rule{" p: ", initial}, rule{"secret put", piped}, rule{"--with-token", piped})
}

// initial finds the password in "u: bob p: X".
func initial(s string, at int) span {
	if !oneOf(wordBefore(s, skipBack(s, at, isBare)-2), "u user") {
		return span{}
	}
	return label{span: span{at + 1, at + 2}, kind: password}.after(s)
}

// pin finds the digits of a PIN. In small letters the word is a verb, or part of a chip.
func pin(s string, at int) span {
	if s[at:at+3] != "PIN" && !oneOf(wordBefore(s, at), "my") || isWord(byteAt(s, at-1)) {
		return span{}
	}
	s = near(s, at)
	i := at + len("PIN")
	for _, filler := range [...]string{" code", " is", ":", " "} {
		i = len(s) - len(strings.TrimPrefix(s[i:], filler))
	}
	if end := skip(s, i, isDigit); end-i >= 4 && end-i <= 8 && i > at+len("PIN") && !isWord(byteAt(s, end)) {
		return span{i, end}
	}
	return span{}
}

// piped finds what is echoed to a command that reads a secret from its input.
func piped(s string, at int) span {
	start := skipBack(s, at, func(c byte) bool { return c != '\n' })
	bar := strings.LastIndexByte(s[start:at], '|')
	if bar < 0 || strings.HasPrefix(s[at:], "sudo -s") {
		return span{}
	}
	echo := strings.LastIndex(s[start:start+bar], "echo ")
	if echo < 0 {
		return span{}
	}
	i := start + echo + len("echo ")
	if strings.HasPrefix(s[i:], "-n ") {
		i += len("-n ")
	}
	v := readValue(s[:start+bar], i, "")
	if user, _, _ := strings.Cut(v.text, ":"); s[at] == 'c' && user != v.text {
		v.start, v.text = v.start+len(user)+1, v.text[len(user)+1:]
	}
	if !literal(v.text, password) {
		return span{}
	}
	return v.span
}
