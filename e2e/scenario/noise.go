package scenario

import (
	"crypto/rand"
	"image"
	"image/png"
	"strings"
)

// Noise returns a square PNG that does not compress: about four bytes a pixel.
func Noise(side int) string {
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	rand.Read(picture.Pix)
	var file strings.Builder
	_ = png.Encode(&file, picture) // a Builder takes every write
	return file.String()
}
