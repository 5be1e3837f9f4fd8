// Package prose is the handling of text that every other package shares: decoding it,
// finding its sentences, cutting it, and putting numbers into words.
package prose

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a file's bytes into text, honouring a byte order mark.
func Decode[T string | []byte](content T) T {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), []byte(content)) // these decoders replace what is invalid
	return T(decoded)
}
