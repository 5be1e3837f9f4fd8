package host

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/valyala/fastjson"
)

// MaxValues bounds the values in one payload or record. Each costs the parser
// hundreds of bytes, so a limit on length alone would not bound its memory.
const MaxValues = 500_000

// Parse reads one JSON value that came from a host. It is valid until the parser,
// which may be nil, is used again. An error never quotes the text.
func Parse(parser *fastjson.Parser, text []byte) (*fastjson.Value, error) {
	if err := CheckValues(text); err != nil {
		return nil, err
	}
	if parser == nil {
		parser = new(fastjson.Parser)
	}
	value, err := parser.ParseBytes(text)
	if err != nil {
		return nil, errors.New("the text is not JSON, or is nested too deeply")
	}
	return value, nil
}

// CheckValues refuses JSON past [MaxValues], for a caller with another parser.
func CheckValues(text []byte) error {
	if len(text) > MaxValues && crowded(text) {
		return fmt.Errorf("the JSON holds more than %d values", MaxValues)
	}
	return nil
}

// crowded counts the marks that come before a value, outside strings.
func crowded(text []byte) bool {
	values := 0
	for i := 0; i < len(text) && values <= MaxValues; i++ {
		switch text[i] {
		case ',', '[', '{':
			values++
		case '"':
			i = stringEnd(text, i+1)
		}
	}
	return values > MaxValues
}

// stringEnd gives the place of the first quote from start on that is not escaped.
func stringEnd(text []byte, start int) int {
	for at := start; ; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return len(text)
		}
		at += next
		slashes := 0
		for text[at-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return at
		}
	}
}

// Peek gives about so many bytes of the string that follows a mark near the start of unparsed JSON, or "".
// Of its escapes, only line breaks and quotes are undone.
func Peek(text []byte, mark string, most int) string {
	const near = 256
	at := bytes.Index(text[:min(len(text), near)], []byte(mark))
	if at < 0 {
		return ""
	}
	start := at + len(mark)
	text = text[:min(len(text), start+most)]
	return strings.ReplaceAll(strings.ReplaceAll(string(text[start:stringEnd(text, start)]), `\n`, "\n"), `\"`, `"`)
}
