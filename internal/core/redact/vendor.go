package redact

import "strings"

// A vendor's key is a fixed prefix and at least length bytes of one class.
type vendor struct {
	prefix string
	length int
	class  func(byte) bool
}

func vendors() []vendor {
	var all []vendor
	add := func(length int, class func(byte) bool, prefixes string) {
		for prefix := range strings.FieldsSeq(prefixes) {
			all = append(all, vendor{prefix, length, class})
		}
	}
	add(20, isWord, "sk-")                                  // Anthropic, OpenAI, OpenRouter, DeepSeek and their like
	add(20, isWord, "gsk_ xai- pplx- nvapi- tvly- lsv2_")   // Groq, xAI, Perplexity, NVIDIA, Tavily, LangSmith
	add(30, isAlnum, "hf_ r8_ npm_")                        // Hugging Face, Replicate, npm
	add(20, isWord, "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_") // GitHub
	add(20, isDotted, "glpat- gldt- glrt- glptt- gloas- glcbt-")
	add(16, func(c byte) bool { return isUpper(c) || isDigit(c) }, "AKIA ASIA ABIA ACCA") // AWS key ids
	add(40, isBase64, "ABSK bedrock-api-key-")                                            // Amazon Bedrock
	add(24, isWord, "AIza GOCSPX- 1//0")                                                  // Google
	add(30, isDotted, "ya29.")
	add(16, isBase64, "sk_live_ sk_test_ rk_live_ rk_test_ sk_prod_ rk_prod_ whsec_") // Stripe
	add(20, isWord, "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-")
	add(50, isDotted, "SG.")                                                // SendGrid
	add(40, isWord, "pypi- dop_v1_ doo_v1_ dor_v1_")                        // PyPI, DigitalOcean
	add(32, isHex, "shpat_ shpss_ shpca_ shppa_ dapi")                      // Shopify, Databricks
	add(30, isWord, "lin_api_ ntn_ figd_ PMAK- pul-")                       // Linear, Notion, Figma, Postman, Pulumi
	add(24, isWord, "sbp_ sb_secret_ dckr_pat_ tskey-")                     // Supabase, Docker, Tailscale
	add(24, isDotted, "hvs. hvb. dp.pt. dp.st.")                            // Vault, Doppler
	add(32, isToken, "glsa_ glc_ sntrys_ sntryu_ ATATT3 ops_eyJ fo1_ fm2_") // Grafana, Sentry, Atlassian, 1Password, Fly
	add(34, isWord, "api_org_ sgp_ sqp_ squ_ sqa_")                         // Hugging Face organisations, Sourcegraph, Sonar
	add(50, isAlnum, "AGE-SECRET-KEY-1")
	return all
}

func (v vendor) find(s string, at int) span {
	if !strings.HasPrefix(s[at:], v.prefix) || !startsWord(s, at) {
		return span{}
	}
	start := at + len(v.prefix)
	body := s[start:skip(near(s, start), start, v.class)]
	if len(body) < v.length || filler(body) {
		return span{}
	}
	// Names begin with these prefixes too: sk-learn-for-the-impatient.
	if wordy(body) && has(body, isLower) && (!has(body, isUpper) || len(v.prefix) == 3 && !only(body, isAlnum)) {
		return span{}
	}
	return span{at, trimDots(s, skip(s, start, v.class))}
}

// trimDots gives a sentence its full stop back.
func trimDots(s string, end int) int { return len(strings.TrimRight(s[:end], ".")) }

// A webhook's address is its secret, from the end of prefix on.
type webhook struct{ prefix string }

func webhooks() []webhook {
	return []webhook{
		{"hooks.slack.com/services/"},
		{"hooks.slack.com/workflows/"},
		{"hooks.slack.com/triggers/"},
		{"discord.com/api/"},
		{"discordapp.com/api/"},
		{"webhook.office.com/webhookb2/"},
		{"hooks.zapier.com/hooks/catch/"},
	}
}

func (w webhook) find(s string, at int) span {
	start := at + len(w.prefix)
	if strings.HasSuffix(w.prefix, "/api/") { // a version may come first
		i := strings.Index(s[start:min(len(s), start+len("v10/webhooks/"))], "webhooks/")
		if i < 0 {
			return span{}
		}
		start += i + len("webhooks/")
	}
	end := skip(s, start, func(c byte) bool { return isWord(c) || c == '/' || c == '@' })
	if path := s[start:end]; len(path) < 12 || !has(path, isDigit) || !strings.Contains(strings.TrimRight(path, "/"), "/") {
		return span{}
	}
	return span{start, end}
}

// dotted returns the end of three dot-separated parts of at least these lengths.
func dotted(s string, at int, lengths [3]int) int {
	for n, length := range lengths {
		if n > 0 {
			if byteAt(s, at) != '.' {
				return 0
			}
			at++
		}
		end := skip(s, at, isWord)
		if end-at < length {
			return 0
		}
		at = end
	}
	return at
}

// opensToken is startsWord for a rule that reads to the end of the word, which
// must not begin again at every dash inside it.
func opensToken(s string, at int) bool {
	return startsWord(s, at) && at-skipBack(s, at, isWord) < 64
}

// webToken finds a JSON web token, signed or encrypted.
func webToken(s string, at int) span {
	if !strings.HasPrefix(s[at:], "eyJ") || !opensToken(s, at) {
		return span{}
	}
	header := skip(s, at, isWord)
	if header-at < 12 || byteAt(s, header) != '.' {
		return span{}
	}
	end := trimDots(s, skip(s, header, func(c byte) bool { return isDotted(c) || c == '=' }))
	if end-header < 12 {
		return span{}
	}
	return span{at, end}
}

func discordToken(s string, at int) span {
	if !isUpper(s[at]) || !startsWord(s, at) {
		return span{}
	}
	end := dotted(near(s, at), at, [3]int{23, 6, 27})
	if end == 0 || wordy(s[at:end]) {
		return span{}
	}
	return span{at, end}
}

// entraSecret finds a Microsoft client secret, whose marker is three bytes in.
func entraSecret(s string, at int) span {
	class := func(c byte) bool { return isDotted(c) || c == '~' }
	if end := skip(near(s, at), at, class); at >= 3 && s[at+1] == 'Q' && end-at >= 34 && only(s[at-3:at], class) {
		return span{at - 3, trimDots(s, end)}
	}
	return span{}
}

// telegramToken finds a bot's number, a colon and its key.
func telegramToken(s string, colon int) span {
	start := skipBack(s, colon, isDigit)
	if colon-start < 6 || s[colon+1] != 'A' {
		return span{}
	}
	if end := skip(s, colon+1, isWord); end-colon > 32 {
		return span{start, end}
	}
	return span{}
}
