package gauge

import (
	"math"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// The figures in this file were checked against the providers' documents in December 2026.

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
	case prose.ContainsAny(model, "claude", "opus", "sonnet", "haiku", "fable"):
		return claudeFamily, version(model[strings.LastIndexByte(model, '/')+1:])
	case strings.Contains(model, "gpt-"):
		return gptFamily, version(after(model, "gpt-"))
	case strings.Contains(model, "gemini"):
		return geminiFamily, version(after(model, "gemini"))
	}
	return otherFamily, 0
}

// version reads 4.5 from "sonnet-4-5-20250929" or "gpt-4.5", and 4 from "opus-4-20250514".
func version(name string) float64 {
	isDigit := func(i int) bool { return i < len(name) && '0' <= name[i] && name[i] <= '9' }
	name = strings.TrimSuffix(name, "[1m]")
	i, tenths := strings.IndexFunc(name, func(r rune) bool { return '1' <= r && r <= '9' }), 0
	if i < 0 {
		return 0
	}
	for ; isDigit(i) && tenths < 1000; i++ {
		tenths = (tenths + int(name[i]-'0')) * 10
	}
	if isDigit(i+1) && !isDigit(i+2) {
		tenths += int(name[i+1] - '0')
	}
	return float64(tenths) / 10
}

// IsClaude reports whether a name is that of a Claude model, or an alias of one.
func IsClaude(model string) bool {
	kind, _ := identify(model)
	return kind == claudeFamily
}

// ClaudeVersion gives a Claude model's version, such as 4.6. It is 0 for an alias or another family.
func ClaudeVersion(model string) float64 {
	if kind, v := identify(model); kind == claudeFamily {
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
	return otherSize(strings.ToLower(model))
}

// otherSize covers the models that people most often put behind another maker's agent, as their own makers serve them.
func otherSize(model string) int {
	glm, kimi := version(after(model, "glm-")), version(after(model, "kimi-k"))
	minimax, deepseek := version(after(model, "minimax-m")), version(after(model, "deepseek-v"))
	switch {
	case strings.HasSuffix(model, "[1m]"), glm >= 5.2, kimi >= 3, minimax >= 3, deepseek >= 4:
		return 1_000_000
	case glm >= 4.6 && !prose.ContainsAny(model, "4.6v", "flash"):
		return 202_752
	case glm >= 4.5, deepseek >= 3:
		return 131_072
	case kimi >= 2.5:
		return 262_144
	case minimax >= 2:
		return 204_800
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

// imageTokens applies the provider's formula. An image of unknown size is taken to be a screenshot.
func imageTokens(model string, image event.Image) int {
	if image.Pages > 0 {
		return image.Pages * pageTokens(model)
	}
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
		return 85 + 170*patches(512, min(2048, 768*max(w, h)/min(w, h)), 8)
	case kind == gptFamily && v >= 5.6:
		return patches(32, math.Inf(1), 30_000)
	case kind == gptFamily:
		return patches(32, 2048, 2500)
	case kind == claudeFamily && v >= 4.7:
		return patches(28, 2576, 4784)
	}
	return patches(28, 1568, 1568)
}

// pageTokens is the usual price of a page of a PDF. All but Gemini charge for its text and for a picture of it.
func pageTokens(model string) int {
	if kind, _ := identify(model); kind == geminiFamily {
		return 258
	}
	return 2300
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
		return Limits{Bytes: 100_000_000, Images: 3600}
	}
	return Limits{}
}

func after(text, mark string) string {
	_, rest, _ := strings.Cut(text, mark)
	return rest
}
