package gauge

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/event/eventtest"
)

func weight(model, text string) int {
	return Weigh(&event.Event{Kind: event.Result, Output: []byte(text)}, model).Weight
}

// The overflow guard relies on this.
func TestPlainTextNeverLooksCheap(t *testing.T) {
	for _, model := range []string{sonnet, opus, "opus", ""} {
		for _, line := range []string{"x", " ", "word ", "=", "the quick brown fox jumps over the lazy dog\n", "internationalisation "} {
			for _, size := range []int{1000, 60_000, 1_000_000} {
				between(t, model+" on "+line, weight(model, filled(line, size)), size*10/42, size*6/10)
			}
		}
	}
}

func TestOrdinaryOutput(t *testing.T) {
	for _, model := range []string{sonnet, opus, gpt, "gemini-3-pro", "house-model"} {
		for _, text := range []string{output(160_000), filled("x", 160_000), filled("The service restarted after the deploy, and the queue drained.\n", 160_000)} {
			between(t, model+" on 160 KB of "+text[:20], weight(model, text), 36_000, 65_000)
		}
	}
}

func TestDenseTextCostsMore(t *testing.T) {
	for _, model := range []string{sonnet, opus, gpt} {
		for _, line := range []string{"3f9a0c71be42d85e ", "aGVsbG8Wd29yZ2Q7Kx9Pq+Zr", "[12,7.5,903,-4],"} {
			between(t, model+" on "+line, weight(model, filled(line, 48_000)), 24_000, 48_000)
		}
		between(t, model+" on 16,000 ideographs", weight(model, filled("测试已经通过", 48_000)), 11_000, 24_000)
	}
}

func TestSamplesStandForTheWhole(t *testing.T) {
	words, figures := filled("plain words ", 3000), filled("17,204;", 3000)
	want := 50 * (weight(opus, words) + weight(opus, figures))
	between(t, "weight", weight(opus, strings.Repeat(words, 50)+strings.Repeat(figures, 50)), want*95/100, want*105/100)
}

func TestBytesIncludeEscapes(t *testing.T) {
	for _, line := range []string{"plain ", "\"a\\b\"\n\t", "\x1b[31mred\x1b[0m\r\n"} {
		text := filled(line, 100_000)
		sent, _ := json.Marshal(text)
		between(t, "bytes of "+line, Weigh(&event.Event{Text: text}, sonnet).Bytes, len(sent)*97/100, len(sent)*103/100)
	}
}

func TestScaleLearns(t *testing.T) {
	read := eventtest.Result("a", output(40_000))
	load := Weigh(&read, "house-model")
	after := func(charged int) *run {
		return start("house-model", event.Traits{}, usage(9000, 50)).grow(10, 50+charged, read)
	}
	dear := load.Weight * 14 / 10
	between(t, "cost once learned", after(dear).Cost(load), dear*95/100, dear*101/100)
	between(t, "cost after steps that held something unseen", after(load.Weight*3).Cost(load), load.Weight, load.Weight+framingTokens)
	if r := after(dear).then(described(event.Facts{Model: gpt})); r.Scale != (Scale{}) {
		t.Errorf("another tokenizer inherited %+v", r.Scale)
	}
}

func TestImageTokens(t *testing.T) {
	for _, c := range []struct {
		model               string
		width, height, want int
	}{
		{sonnet, 1000, 1000, 36 * 36},
		{sonnet, 200, 200, 8 * 8},
		{sonnet, 4000, 3000, 1568},
		{sonnet, 3136, 280, 56 * 5},
		{sonnet, 0, 0, 1568},
		{opus, 1920, 1080, 69 * 39},
		{opus, 8000, 8000, 4784},
		{gpt, 1024, 1024, 32 * 32},
		{gpt, 4000, 4000, 2500},
		{"gpt-5.6", 4000, 4000, 125 * 125},
		{"gpt-4o", 1024, 1024, 85 + 4*170},
		{"gpt-4o", 2048, 4096, 85 + 6*170},
		{"gpt-4o", 1400, 1400, 85 + 4*170},
		{"gemini-2.5-pro", 300, 300, 258},
		{"gemini-2.5-pro", 1536, 800, 4 * 258},
	} {
		if got := imageTokens(c.model, event.Image{Width: c.width, Height: c.height}); got != c.want {
			t.Errorf("%s, %d by %d: %d tokens, want %d", c.model, c.width, c.height, got, c.want)
		}
	}
}

func BenchmarkWeigh(b *testing.B) {
	for name, size := range map[string]int{"200B": 200, "3KB": 3000, "60KB": 60_000} {
		b.Run(name, func(b *testing.B) {
			ev := eventtest.Result("a", output(size))
			b.SetBytes(int64(size))
			for b.Loop() {
				Weigh(&ev, sonnet)
			}
		})
	}
}
