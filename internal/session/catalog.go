package session

import (
	"math"
	"strconv"
	"strings"
)

// CatalogDate is when the figures in this file were last checked against the providers' documents.
const CatalogDate = "2026-12"

// AssumedWindow is the window of a model that nobody has described.
const AssumedWindow = 200_000

type family int

const (
	otherFamily family = iota
	claudeFamily
	gptFamily
	geminiFamily
)

// identify finds a model's family and version, whatever prefix or date its route adds.
func identify(model string) (family, float64) {
	model = strings.ToLower(model)
	switch {
	case containsAny(model, "claude", "opus", "sonnet", "haiku", "fable"):
		return claudeFamily, version(model[strings.LastIndexByte(model, '/')+1:])
	case strings.Contains(model, "gpt-"):
		return gptFamily, version(model[strings.Index(model, "gpt-"):])
	case strings.Contains(model, "gemini"):
		return geminiFamily, version(model[strings.Index(model, "gemini"):])
	}
	return otherFamily, 0
}

// version reads 4.5 from "sonnet-4-5-20250929" or "gpt-4.5", and 4 from "opus-4-20250514".
func version(name string) float64 {
	start := strings.IndexAny(name, "123456789")
	if start < 0 {
		return 0
	}
	numbers := strings.FieldsFunc(name[start:], func(r rune) bool { return r < '0' || r > '9' })
	text, rest := numbers[0], name[start+len(numbers[0]):]
	if len(numbers) > 1 && len(numbers[1]) == 1 && len(rest) > 1 && rest[1:2] == numbers[1] {
		text += "." + numbers[1]
	}
	v, _ := strconv.ParseFloat(text, 64)
	return v
}

// ClaudeVersion gives a Claude model's version, such as 4.6. It is 0 for an alias or another family.
func ClaudeVersion(model string) float64 {
	if kind, v := identify(strings.TrimSuffix(model, "[1m]")); kind == claudeFamily {
		return v
	}
	return 0
}

// catalogSize gives a model's context in tokens, or 0 if the model is unknown.
func catalogSize(model string) int {
	switch kind, v := identify(model); {
	case kind == claudeFamily && (v >= 4.7 || strings.Contains(model, "[1m]")):
		return 1_000_000
	case kind == claudeFamily && v > 0:
		return 200_000
	case kind == gptFamily && strings.Contains(model, "gpt-oss"):
		return 131_072
	case kind == gptFamily && v >= 5.4:
		return 1_050_000
	case kind == gptFamily && v >= 5:
		return 400_000
	case kind == gptFamily && v == 4.1:
		return 1_047_576
	case kind == gptFamily && strings.Contains(model, "gpt-4o"):
		return 128_000
	case kind == geminiFamily && v >= 2:
		return 1_048_576
	}
	return 0
}

// sizeAbove gives the smallest context on offer that holds peak tokens.
func sizeAbove(model string, peak int) int {
	sizes := []int{200_000, 262_144, 400_000, 1_000_000, 1_050_000, 2_000_000}
	if kind, _ := identify(model); kind == claudeFamily {
		sizes = []int{200_000, 1_000_000}
	}
	for _, size := range sizes {
		if size >= peak {
			return size
		}
	}
	return peak
}

// familyScale is how many tokens a family's tokenizer makes of one reference token.
func familyScale(model string) float64 {
	switch kind, v := identify(model); {
	case kind == claudeFamily && v >= 4.7:
		return 1.3
	case kind == claudeFamily:
		return 1
	case kind == gptFamily:
		return 0.8
	}
	return 0.9
}

// imageTokens applies the provider's formula. An image of unknown size is taken to be a screenshot.
func imageTokens(model string, image Image) int {
	w, h := float64(image.Width), float64(image.Height)
	if w <= 0 || h <= 0 {
		w, h = 1280, 960
	}
	patches := func(side, longest float64, most int) int {
		shrink := min(1, longest/max(w, h))
		return min(most, int(math.Ceil(w*shrink/side)*math.Ceil(h*shrink/side)))
	}
	switch kind, v := identify(model); {
	case kind == geminiFamily:
		return 258 * patches(768, 3072, 16)
	case kind == gptFamily && strings.Contains(model, "gpt-4o"):
		return 85 + 170*patches(512, 2048, 8)
	case kind == gptFamily && v >= 5.6:
		return patches(32, math.Inf(1), 30_000)
	case kind == gptFamily:
		return patches(32, 2048, 2500)
	case kind == claudeFamily && v >= 4.7:
		return patches(28, 2576, 4784)
	}
	return patches(28, 1568, 1568)
}

// Limits is what a route to a model accepts in one request. Zero is unknown.
type Limits struct {
	Tokens int `json:"tokens,omitzero"`
	Bytes  int `json:"bytes,omitzero"`
	Images int `json:"images,omitzero"`
	// ImageBytes is the size of one image, in base64.
	ImageBytes int `json:"image_bytes,omitzero"`
	// ImageSide is an image's longer side, in pixels.
	ImageSide int `json:"image_side,omitzero"`
	// CrowdedSide replaces ImageSide in a request with more than [Crowd] images.
	CrowdedSide int `json:"crowded_side,omitzero"`
}

// Crowd is the number of images past which Limits.CrowdedSide applies.
const Crowd = 20

func catalogLimits(provider, model string, size int) Limits {
	provider = strings.ToLower(provider)
	switch kind, _ := identify(model); {
	case kind == claudeFamily || provider == "anthropic":
		limits := Limits{Bytes: 32_000_000, Images: 100, ImageBytes: 10 << 20, ImageSide: 8000, CrowdedSide: 2000}
		if size > 200_000 {
			limits.Images = 600
		}
		if strings.Contains(provider, "bedrock") {
			limits.Bytes, limits.ImageBytes = 20_000_000, 5<<20
		} else if strings.Contains(provider, "vertex") {
			limits.Bytes, limits.ImageBytes = 30_000_000, 5<<20
		}
		return limits
	case kind == gptFamily:
		return Limits{Bytes: 512_000_000, Images: 1500}
	case kind == geminiFamily:
		return Limits{Images: 3600}
	}
	return Limits{}
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
