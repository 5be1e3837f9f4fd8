package host

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif"  // each format registers its header reader
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"io"

	_ "golang.org/x/image/webp" // likewise

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// InlineImage measures base64 data or a data URL. Of a picture, only the header is decoded.
func InlineImage(data []byte) event.Image {
	_, data = splitDataURL(data)
	return measure(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)), len(data))
}

// FileImage measures the image at path as it would be sent. It is zero if the file cannot be read.
func FileImage(path string) event.Image {
	file, size, err := disk.Open(path)
	if err != nil {
		return event.Image{}
	}
	defer file.Close()
	return measure(file, base64.StdEncoding.EncodedLen(int(size)))
}

// InlineAttachment decodes base64 data or a data URL. Data that is not base64 is kept as it is.
func InlineAttachment(mediaType string, data []byte) Attachment {
	stated, data := splitDataURL(data)
	if stated != "" {
		mediaType = stated
	}
	decoded, err := base64.StdEncoding.AppendDecode(nil, data)
	if err != nil {
		decoded = bytes.Clone(data)
	}
	return Attachment{MediaType: mediaType, Data: decoded}
}

func splitDataURL(url []byte) (mediaType string, data []byte) {
	if rest, ok := bytes.CutPrefix(url, []byte("data:")); ok {
		if kind, data, ok := bytes.Cut(rest, []byte(";base64,")); ok {
			return string(kind), data
		}
	}
	return "", url
}

func measure(content io.Reader, size int) event.Image {
	buffered := bufio.NewReader(content)
	if mark, _ := buffered.Peek(len(pdfMark)); string(mark) == pdfMark {
		const longest = 64 << 20
		pdf := bytes.NewBuffer(make([]byte, 0, min(size, longest)))
		_, _ = pdf.ReadFrom(io.LimitReader(buffered, longest)) // what could be read is what is counted
		return event.Image{Bytes: size, Pages: pdfPages(pdf.Bytes())}
	}
	config, _, err := image.DecodeConfig(buffered)
	if err != nil {
		return event.Image{Bytes: size}
	}
	return event.Image{Bytes: size, Width: config.Width, Height: config.Height}
}
