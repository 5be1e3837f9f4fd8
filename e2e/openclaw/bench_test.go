package openclaw_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/openclaw"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

// BenchmarkTurn reports the median time that a turn waits for ctxkeel inside the
// gateway. A whole turn takes a second and varies by more than that time, so a
// second plugin clocks the hooks from either side. The hook at the end of a turn
// is left out, as the reply does not wait for it.
func BenchmarkTurn(b *testing.B) {
	r := rig.New(b)
	g := openclaw.New(r)
	if err := os.CopyFS(r.InHome(".openclaw/extensions/stopwatch"), os.DirFS("testdata/stopwatch")); err != nil {
		b.Fatal(err)
	}
	r.Write(g.Config, strings.NewReplacer(
		`allow: [`, `allow: ["stopwatch", `,
		`entries: {`, `entries: {stopwatch: {enabled: true, hooks: {allowConversationAccess: true}}, `,
	).Replace(r.Read(g.Config)))
	r.Ctxkeel("init", "openclaw", "--yes")
	g.Restart(b)
	room := g.Channel(r)
	room.Say("warm up")
	r.Write(r.InHome("laps"), "")

	for b.Loop() {
		room.Say("go on", mock.Use("exec", object{"command": "true"}))
	}
	laps := map[string][]float64{}
	for line := range strings.Lines(r.Read(r.InHome("laps"))) {
		hook, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		milliseconds, err := strconv.ParseFloat(text, 64)
		if err != nil {
			b.Fatal(err)
		}
		laps[hook] = append(laps[hook], milliseconds)
	}
	median := func(hook string) float64 {
		if len(laps[hook]) == 0 {
			b.Fatalf("%s was not clocked", hook)
		}
		slices.Sort(laps[hook])
		return laps[hook][len(laps[hook])/2]
	}
	b.ReportMetric(median("reply_dispatch")+median("before_prompt_build"), "ms-added/turn")
	b.ReportMetric(median("before_tool_call"), "ms-added/tool-hook")
	b.ReportMetric(median("reply_dispatch/cpu")+median("before_prompt_build/cpu"), "gateway-cpu-ms/turn")
}
