package openclaw_test

import (
	"bytes"
	"crypto/rand"
	"image"
	"image/png"
)

// noise returns a square PNG that does not compress: about three bytes a pixel.
func noise(side int) []byte {
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	_, _ = rand.Read(picture.Pix)
	for alpha := 3; alpha < len(picture.Pix); alpha += 4 {
		picture.Pix[alpha] = 0xff
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture) // memory takes any valid picture
	return encoded.Bytes()
}
