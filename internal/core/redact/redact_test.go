package redact_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestSecretsGoInEverySetting(t *testing.T) {
	for seed := range 200 {
		for _, s := range redacttest.Seeded(strconv.Itoa(seed)) {
			escaped, err := json.Marshal("before\n" + s.Line + "\nafter")
			testenv.Check(t, err)
			texts := []string{s.Line, "before\r\n" + s.Line + "\r\nafter", "- Note: " + s.Line + "\n", "\x1b[1;32m" + s.Line + "\x1b[0m"}
			if !strings.ContainsAny(s.Line, "<&") {
				texts = append(texts, string(escaped))
			}
			for _, text := range texts {
				got := redact.Text(text)
				if strings.Contains(got, s.Value[len(s.Value)-8:]) || !redact.Found(text) || redact.Found(got) {
					t.Errorf("%s: %q became %q", s.Name, text, got)
				}
				if strings.HasSuffix(text, "after") && !strings.HasSuffix(got, "after") {
					t.Errorf("%s: the next line went too: %q", s.Name, got)
				}
			}
		}
	}
}

// What stands between « and » must go, and nothing else.
func TestOnlyTheValueGoes(t *testing.T) {
	for line := range strings.Lines(`my password is «swordfish».
My Password is «hunter2», thanks
the password for the staging db is «s3cr3t!» I think
the wifi password is "«correct horse battery»"
the password is “«open sesame»”
set the admin password to «Winter2026»
log in with password «Tr0ub4dor»
the password is: «hunter2»
**Password:** «hunter2»
password: «swordfish»
PASSWORD=«swordfish» ./run
PGPASSWORD='«a b c»' psql
DB_PASS=«p@ss(w0rd»
password = "«it\"s»"
password := "«hunter2»"
'password' => '«hunter2»',
config["password"] = "«hunter2»"
spring.datasource.password=«hunter2»
JWT_SECRET=«supersecretvalue»
mysqldump -h db -p'«a b»' shop
sshpass -p «hunter2» ssh -p 22 host
redis-cli -h cache -a «hunter2» ping
run --password=«swordfish» --user=me
run --password «swordfish» --user me
redis://:«p@ss»@cache:6379/0 and amqp://u:«pw2»@mq
https://example.com/?user=me&password=«swordfish»&x=1
Set-Cookie: sid=«abc123def»; Path=/; HttpOnly
machine example.com login me password «hunter2»
password: str = "«hunter2»"
| password | «hunter2» |
{"name": "DB_PASSWORD", "value": "«swordfish»"}
CREATE USER app IDENTIFIED BY '«swordfish»';
ALTER ROLE app PASSWORD '«swordfish»';
curl -u a:«first1» --proxy-user b:«second2» --user-agent c:d
数据库密码是«hunter2»，谢谢
Mein Passwort ist «hunter2».
password: «password123»
password: «12345678»
my password is «P@ssw0rd»
the admin password's «hunter2»
the api key is «a8f5f167f44f4964e6c998dee827110c»
the password is «hunter2» and the user is me
my password is «swordfish» and the user is me
DB_PASSWORD="«$ecret99!»"
DB_PASSWORD="«my password 2»"
POSTGRES_PASSWORD: «Swordfish»
postgres://app:«a/b+c9»@db/shop
Pwd: "/home/me/1234/d", pwd: "C:\\Users"
SYS_PASSWD = 0x216
Password *uint16
key.PrivateKey = MarshalPKCS1PrivateKey(k)
secretKey1024: dk.secretKey1024,
GH_TOKEN="github_pat_xxxx"
| password | string | the user's password |
https://example.com:8080/users/me@example.com
the password was changed to «hunter2»
// Convert password to UTF-16LE
VENDOR_KEY=«123e4567-e89b-12d3-a456-426614174000»
Authorization: Custom-Scheme «a8f5f167f44f4964e6c9»
curl --user  'me:«hunter2»'
STORAGE_KEY = "todo-list-items-v2"
token := parse(x)
password = os.Getenv("X")
max_tokens: 4096
"input_tokens": 123456789, "token": "identifier"
password: string;
password: str
connect(user=user, password=password)
Password: cfg.Password,
password: ${{ secrets.DB_PASSWORD }}
API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=$(cat file) PASSWORD=<password>
API_KEY=your-api-key-here
if password == "" || token != other {
The password is required. My password is wrong. The password is stored in a vault.
Reset your password to continue; the token is invalid.
PWD=/home/me/project
--- PASS: TestThing2 (0.00s)
commit 3f786850e387550fdab836ed7e6dc881de23001b
key: aaaaaaaa-1111-4a1a-a1a1-1a1a1a1a1a1a
ssh://git@example.com:22/repo and http://localhost:8080/a@b
mysql -u root -p shop
docker run mysql -p3306:3306
git push -u origin main
task-management-and-other-things sk-learn-is-a-library-for-python
Authorization: Bearer $TOKEN
Use Bearer authentication
`) {
		in := strings.NewReplacer("«", "", "»", "").Replace(line)
		want := line
		for strings.Contains(want, "«") {
			before, rest, _ := strings.Cut(want, "«")
			_, after, _ := strings.Cut(rest, "»")
			want = before + "[REDACTED]" + after
		}
		if got := redact.Text(in); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPrivateKeyLeavesItsLabel(t *testing.T) {
	for _, s := range redacttest.Secrets() {
		if s.Name != "private key" {
			continue
		}
		for _, lineEnd := range []string{"\n", "\r\n", " ", `\\n`, "\n    12\t", "\" +\n\t\"", "\n+"} {
			got := redact.Text("key:\n" + strings.ReplaceAll(s.Line, "\n", lineEnd) + "\nnext")
			if want := "key:\n-----BEGIN RSA PRIVATE KEY[REDACTED]\nnext"; got != want {
				t.Errorf("with line ends %q: got %q", lineEnd, got)
			}
		}
	}
}

func FuzzText(f *testing.F) {
	for _, s := range redacttest.Secrets() {
		f.Add(s.Line)
	}
	f.Fuzz(settles)
}

func settles(t *testing.T, s string) {
	once := redact.Text(s)
	if twice := redact.Text(once); twice != once {
		t.Errorf("%q became %q, then %q", s, once, twice)
	}
	if redact.Found(s) != (once != s) {
		t.Errorf("Found(%q) disagrees with Text: %q", s, once)
	}
}

func TestSplicedSecretsSettle(t *testing.T) {
	secrets := redacttest.Secrets()
	for i, a := range secrets {
		for cut := range len(a.Line) {
			b := secrets[(i+cut)%len(secrets)].Line
			settles(t, a.Line[:cut])
			settles(t, a.Line[:cut]+b[cut%len(b):])
			settles(t, a.Line[:cut]+"[REDACTED]"+a.Line[cut:])
		}
	}
}
