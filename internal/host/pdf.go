package host

import (
	"bytes"
	"compress/zlib"
	"io"
)

const pdfMark = "%PDF-"

// pdfPages counts a PDF's pages, or guesses from its size where they cannot be seen, as in an
// encrypted one. It is only for pricing, so it finds page objects without following the file's structure.
func pdfPages(pdf []byte) int {
	const usualPage, mostInflated = 60_000, 16 << 20
	pages, room := pageObjects(pdf), int64(mostInflated)
	for rest := pdf; room > 0; {
		var found bool
		if _, rest, found = bytes.Cut(rest, []byte("/ObjStm")); !found { // objects packed in a compressed stream
			break
		}
		_, rest, _ = bytes.Cut(rest, []byte("stream"))
		if packed, err := zlib.NewReader(bytes.NewReader(bytes.TrimLeft(rest, "\r\n"))); err == nil {
			objects, _ := io.ReadAll(io.LimitReader(packed, room))
			pages, room = pages+pageObjects(objects), room-int64(len(objects))-1024
		}
	}
	if pages == 0 {
		return 1 + len(pdf)/usualPage
	}
	return pages
}

func pageObjects(objects []byte) (pages int) {
	for rest := range bytes.SplitSeq(objects, []byte("/Type")) {
		after, named := bytes.CutPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte("/Page"))
		if named && (len(after) == 0 || bytes.IndexByte([]byte(" \t\r\n/>"), after[0]) >= 0) {
			pages++
		}
	}
	return pages
}
