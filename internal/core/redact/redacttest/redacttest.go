// Package redacttest supplies fake secrets for tests that check that none leaks.
// They are put together at run time, so no scanner finds one in the source.
package redacttest

import (
	"crypto/sha256"
	"encoding/base64"
	"math/rand/v2"
	"strings"
)

// A Secret is one shape of secret, as it would appear in a conversation.
type Secret struct {
	Name  string
	Line  string // holds Value; a private key takes several lines
	Value string // must not survive; no two secrets share one
}

// Secrets returns the same secrets at every call.
func Secrets() []Secret { return Seeded("") }

// Seeded returns the shapes of Secrets with other values for each seed.
func Seeded(seed string) []Secret {
	const (
		digits = "0123456789"
		hex    = digits + "abcdef"
		upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		lower  = "abcdefghijklmnopqrstuvwxyz"
		alnum  = digits + upper + lower
	)
	source := rand.NewChaCha8(sha256.Sum256([]byte(seed)))
	pick := func(alphabet string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = alphabet[source.Uint64()%uint64(len(alphabet))]
		}
		return string(b)
	}
	var all []Secret
	add := func(name, line, value string) {
		all = append(all, Secret{name, strings.Replace(line, "§", value, 1), value})
	}
	bare := func(name, value string) { add(name, "try § and tell me", value) }
	text := func(n int) string { return pick(alnum, n) }
	human := func() string { return "Tulip" + pick(digits, 4) + pick(lower, 3) }
	encode := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	armour := func(edge, label string) string { return "-----" + edge + " " + label + "PRIVATE" + " KEY-----" }

	bare("anthropic", "sk-"+"ant-api03-"+text(93)+"AA")
	bare("anthropic oauth", "sk-"+"ant-oat01-"+text(95))
	bare("openai", "sk-"+"proj-"+text(74)+"T3Blbk"+"FJ"+text(74))
	bare("openrouter", "sk-"+"or-v1-"+pick(hex, 64))
	bare("groq", "gsk"+"_"+text(52))
	bare("xai", "xai"+"-"+text(80))
	bare("github", "ghp"+"_"+text(36))
	bare("github fine-grained", "github"+"_pat_"+text(22)+"_"+text(59))
	bare("gitlab", "glpat"+"-"+text(20))
	bare("aws id", "AK"+"IA"+pick(upper+"234567", 16))
	bare("google", "AI"+"za"+text(35))
	bare("google oauth", "ya29"+"."+text(90))
	bare("stripe", "sk"+"_live_"+text(24))
	bare("npm", "npm"+"_"+text(36))
	bare("pypi", "pypi"+"-AgEIcHlwaS5vcmc"+text(70))
	bare("hugging face", "hf"+"_"+pick(upper+lower, 34))
	bare("sendgrid", "SG"+"."+text(22)+"."+text(43))
	bare("digitalocean", "dop"+"_v1_"+pick(hex, 64))
	bare("slack bot", "xox"+"b-"+pick(digits, 12)+"-"+pick(digits, 13)+"-"+text(24))
	bare("discord bot", encode(pick(digits[1:], 19))+"."+text(6)+"."+text(38))
	bare("telegram bot", pick(digits, 10)+":A"+"A"+text(33))
	bare("jwt", encode(`{"alg":"HS256","typ":"JWT"}`)+"."+encode(`{"sub":"`+text(12)+`"}`)+"."+text(43))
	bare("microsoft", text(3)+"8Q"+"~"+text(34))
	add("slack webhook", "post to https://hooks.slack"+".com/services/T0"+pick(upper, 8)+"/B0"+pick(upper, 8)+"/§", text(24))
	add("discord webhook", "post to https://discord"+".com/api/webhooks/"+pick(digits, 18)+"/§", text(68))
	add("aws secret", "aws_secret_access_key = §", text(20)+"/"+text(19))
	add("env password", "export DB_PASSWORD=§", human())
	add("env key", `SERVICE_API_KEY="§"`, pick(hex, 32))
	add("json", `{"user": "app", "client_secret": "§"}`, text(30))
	add("escaped json", `{"body":"{\"password\":\"§\"}"}`, human())
	add("yaml", "  password: §", human())
	add("xml", "<password>§</password>", human())
	add("connection string", "Server=db;User Id=sa;Password=§;Encrypt=true", human())
	add("flag", "deploy --token § --verbose", text(28))
	add("mysql", "mysql -u root -p§ shop", human())
	add("curl", "curl -s -u admin:§ https://example.com", human())
	add("bearer header", "Authorization: Bearer §", text(40))
	add("basic header", "Authorization: Basic §", base64.StdEncoding.EncodeToString([]byte("admin:"+human())))
	add("key header", "X-Api-Key: §", text(32))
	add("cookie", "Cookie: theme=dark; sid=§", text(26))
	add("url password", "postgres://app:§@db.example.com:5432/shop", human())
	add("url query", "https://example.com/feed?access_token=§&page=2", text(32))
	add("private key", armour("BEGIN", "RSA ")+"\n"+text(64)+"\n§\n"+text(10)+"==\n"+armour("END", "RSA "), text(64))
	add("private key cut off", armour("BEGIN", "OPENSSH ")+"\n"+text(70)+"\n§", text(70))
	add("private key escaped", `"`+armour("BEGIN", "")+`\n`+text(64)+`\n§\n`+armour("END", "")+`\n"`, text(64))
	add("sentence", "by the way, my password is § if you need it", human())
	add("short sentence", "the db pw: §", human())
	return all
}
