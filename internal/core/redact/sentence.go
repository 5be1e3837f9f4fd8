package redact

import "strings"

// spoken finds a secret in a sentence: "my password for the database is …",
// "set the token to …", "with password …".
func spoken(s string, name span, k kind) span {
	const maxWords = 6
	window := near(s, name.end)
	from := name.end
	linked := strings.HasPrefix(s[from:], "'s ")
	if linked {
		from += len("'s")
	}
	for i, n := from, 0; n < maxWords && byteAt(window, i) == ' '; n++ {
		i = skip(window, i, isBlank)
		v := readValue(s, i, "")
		word := strings.TrimRight(v.text, ".,")
		if (linked || n == 0) && told(s, name, k, v, linked) {
			return v.whole(s)
		}
		switch {
		case v.quote != "":
			return span{}
		case oneOf(word, "is was changed"), word == "to" && (follows(s, name.start, setters) || follows(s, name.start, owners)):
			linked = true
		case linked && oneOf(word, "now still just set changed reset to"):
		case linked, n == 0 && !oneOf(word, "for of on"):
			return span{}
		}
		if i = v.end; byteAt(s, i) == ':' {
			i, linked = i+1, true
		}
	}
	return span{}
}

// told reports whether v, in the place where a sentence gives a value, is one.
func told(s string, name span, k kind, v value, linked bool) bool {
	switch {
	case len(v.text) < 4 || k != password && len(v.text) < 16:
		return false
	case k != password:
		return random(v.text) && generated(v.text) && (linked && k == token || len(v.text) >= 20 && !identifier(v.text))
	case !literal(v.text, k), code(v.text), technical(v.text):
		return false
	case v.quote != "" && v.quote != "`":
		return linked || !strings.Contains(v.text, " ")
	case typed(v.text):
		return linked || len(v.text) >= 6 && !strings.Contains(v.text, "-") && !oneOf(stem(v.text), products) || !wordy(v.text)
	}
	// A plain word counts where someone speaks of their own and then stops.
	end := v.end + len(v.quote)
	return linked && follows(s, name.start, owners) && !commonWord(v.text) && (endsLine(s, end) || in(s[end], ".,;\"") || anyOf(strings.TrimPrefix(s[end:], " "), startsWithWord, "and but so if btw"))
}

func startsWithWord(s, word string) bool {
	return hasPrefixFold(s, word) && !isWord(byteAt(s, len(word)))
}

const (
	owners  = "my our wifi admin root sudo db"
	setters = "set reset change changed update updated rotate rotated"
)

// follows reports whether one of the three words before i is in the list.
func follows(s string, i int, list string) bool {
	for range 3 {
		end := skipBack(s, i, isBlank)
		i = skipBack(s, end, isWord)
		if oneOf(s[i:end], list) {
			return true
		}
	}
	return false
}

// commonWord reports whether v is what people and programs say about a
// password, rather than what they choose as one.
func commonWord(v string) bool {
	return anyOf(v, hasSuffixFold, "ed ing ly able less") || oneOf(v,
		"wrong right correct incorrect valid invalid empty blank weak strong long short safe secure insecure private "+
			"fine good same different unknown hidden gone lost stolen broken reset here there below above "+
			"optional mandatory default string bytes boolean number value text input field option flag prompt")
}
