package mock

import "slices"

// Limits are what the provider accepts. Zero means no limit.
type Limits struct {
	Tokens     int
	Bytes      int
	Images     int
	ImageBytes int // of one image, as base64
	ImageSide  int // pixels
	// Above ManyImages images, no side of any may pass ManyImageSide.
	ManyImages, ManyImageSide int
}

// DefaultLimits are those of Anthropic's API for a 200,000-token model.
func DefaultLimits() Limits {
	return Limits{
		Tokens: 200_000, Bytes: 32 << 20,
		Images: 100, ImageBytes: 5 << 20, ImageSide: 8000,
		ManyImages: 20, ManyImageSide: 2000,
	}
}

// A Cause is a reason to refuse a request.
type Cause int

// The causes. A protocol words each as its provider does.
const (
	Scripted Cause = iota // Status and Message are given
	TooManyBytes
	TooManyTokens
	TooManyImages
	ImageTooHeavy
	ImageTooWide
	ImageTooWideAmongMany
	CallWithoutResult
	ResultWithoutCall
)

// A Refusal is an error answer. A script sets only Status and Message.
type Refusal struct {
	Cause   Cause
	Status  int
	Message string

	Got, Max int
	Index    int    // of the message at fault
	ID       string // of the orphaned call or result
}

func (l Limits) check(r Request) *Refusal {
	over := func(cause Cause, got, most int) *Refusal {
		if most > 0 && got > most {
			return &Refusal{Cause: cause, Got: got, Max: most}
		}
		return nil
	}
	found := []*Refusal{over(TooManyBytes, r.Bytes, l.Bytes), orphan(r.Messages), over(TooManyImages, len(r.Images), l.Images)}
	for i, m := range r.Messages {
		for _, img := range m.Images {
			side := max(img.Width, img.Height)
			faults := []*Refusal{over(ImageTooHeavy, img.Bytes, l.ImageBytes), over(ImageTooWide, side, l.ImageSide)}
			if len(r.Images) > l.ManyImages {
				faults = append(faults, over(ImageTooWideAmongMany, side, l.ManyImageSide))
			}
			if fault := firstOf(faults); fault != nil {
				fault.Index = i
				found = append(found, fault)
			}
		}
	}
	return firstOf(append(found, over(TooManyTokens, r.Tokens, l.Tokens)))
}

func firstOf(refusals []*Refusal) *Refusal {
	for _, r := range refusals {
		if r != nil {
			return r
		}
	}
	return nil
}

// orphan finds a call that is not answered before the model speaks again, or
// a result that answers no open call. Neighbouring assistant messages are one turn.
func orphan(messages []Message) *Refusal {
	var open []Refusal
	for i, m := range messages {
		if m.Role == Assistant && len(open) > 0 && messages[i-1].Role != Assistant {
			break
		}
		for _, call := range m.Calls {
			open = append(open, Refusal{Cause: CallWithoutResult, Index: i, ID: call.ID})
		}
		for _, result := range m.Results {
			at := slices.IndexFunc(open, func(r Refusal) bool { return r.ID == result.ID })
			if at < 0 {
				return &Refusal{Cause: ResultWithoutCall, Index: i, ID: result.ID}
			}
			open = slices.Delete(open, at, at+1)
		}
	}
	if len(open) > 0 {
		return &open[0]
	}
	return nil
}
