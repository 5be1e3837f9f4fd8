package host

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"strings"
	"testing"
)

func TestAPDFIsMeasuredInPages(t *testing.T) {
	const tree = "<</Type /Pages /Count 90>> <</Type/PageLabel>>"
	pages := strings.Repeat("<</Type /Page\n/Parent 1 0 R>><</Parent 1 0 R/Type/Page>>", 45)
	var packed bytes.Buffer
	deflate := zlib.NewWriter(&packed)
	_, _ = deflate.Write([]byte(tree + pages))
	_ = deflate.Close()
	for name, tc := range map[string]struct {
		body string
		want int
	}{
		"plain":      {tree + pages, 90},
		"compressed": {"<</Type/ObjStm/Filter/FlateDecode>>stream\r\n" + packed.String() + "endstream", 90},
		"encrypted":  {"<</Type/ObjStm>>stream\n" + strings.Repeat("x", 600_000), 11},
	} {
		data := "data:application/pdf;base64," + base64.StdEncoding.EncodeToString([]byte("%PDF-1.7\n"+tc.body))
		if got := InlineImage([]byte(data)).Pages; got != tc.want {
			t.Errorf("%s: %d pages, want %d", name, got, tc.want)
		}
	}
}
