package scenario

import (
	"crypto/rand"
	"image"
	"image/png"
	"strings"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

// Noise returns a square PNG that does not compress: about four bytes a pixel.
func Noise(side int) string {
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	rand.Read(picture.Pix)
	var file strings.Builder
	_ = png.Encode(&file, picture) // a Builder takes every write
	return file.String()
}

// WantImageSetAside has the model view a picture that the route cannot take, and checks that it gets our pointer in its place.
// The host's settings must hold a request_limit of 300,000.
func WantImageSetAside(r *rig.Rig, d Driver, view func(path string) mock.Reply) {
	r.T.Helper()
	d.Model().Queue(view(r.Write("noise.png", Noise(500))))
	request := d.Model().During(func() { d.Say("look at this") }).Last()
	if len(request.Images) > 0 {
		r.T.Error("the image was sent")
	}
	Want(r.T, "the result", request.Results[0].Text, Ours)
}
