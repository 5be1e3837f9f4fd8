// Package prose is the handling of text that every other package shares.
package prose

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a file's bytes into text, honouring a byte order mark.
func Decode[T string | []byte](content T) T {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), []byte(content)) // these decoders replace what is invalid
	return T(decoded)
}

// WithoutBOM is for a host's own files, which are UTF-8 and may be too large for the copy that [Decode] makes.
func WithoutBOM(content []byte) []byte { return bytes.TrimPrefix(content, []byte("\uFEFF")) }
