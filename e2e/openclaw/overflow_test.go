package openclaw_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/openclaw"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
)

const (
	stillThere = "are you still there?"
	byteLimit  = 8_000_000
	// heavySide makes a picture of 2.4 MB.
	heavySide = 895
)

// An ordeal is what a chat went through, ending with a plain question.
type ordeal struct {
	requests mock.Log
	replies  []string
}

func (o *ordeal) add(turn openclaw.Turn) {
	o.requests, o.replies = append(o.requests, turn.Requests...), append(o.replies, turn.Reply)
}

func (b bot) wantRefusal(o ordeal) {
	if len(o.requests.Refused()) == 0 {
		b.Errorf("the bare host sent nothing that was refused, so the case proves nothing:\n%v", o.requests)
	}
}

func (b bot) wantNoRefusal(o ordeal) {
	b.Helper()
	if len(o.requests.Refused()) > 0 || o.replies[len(o.replies)-1] != "ok" || !o.requests.Of(mock.Main).Last().Has(stillThere) {
		b.Errorf("the bot said %q after:\n%v", o.replies, o.requests)
	}
}

func picture(text string, side int) openclaw.Message {
	return openclaw.Message{From: openclaw.Member, Text: text, PNGs: [][]byte{noise(side)}}
}

func (b bot) threeImages(chat openclaw.Chat) (o ordeal) {
	b.Model.Limit(func(l *mock.Limits) { l.Bytes = byteLimit })
	for i := range 3 {
		o.add(chat.Send(picture(fmt.Sprint("picture ", i+1), heavySide)))
	}
	o.add(chat.Say(stillThere))
	return o
}

func guardedImages(b bot) {
	b.rig.Configure(fmt.Sprintln("request_limit =", byteLimit))
	for _, chat := range []openclaw.Chat{b.Channel(b.rig), b.Web(b.rig)} {
		o := b.threeImages(chat)
		b.wantNoRefusal(o)
		if o.replies[0] != "ok" || o.replies[1] != "ok" {
			b.Errorf("images that fit got %q", o.replies[:2])
		}
		b.want("the answer to the third image", o.replies[2], "ctxkeel", "link", "sub-agent", "/new")
	}
}

// learnedLimit takes one 413 from a route whose limit nobody stated, and no second one.
func learnedLimit(b bot) {
	b.Model.Limit(func(l *mock.Limits) { l.Bytes = byteLimit })
	three := openclaw.Message{From: openclaw.Member, Text: "three", PNGs: [][]byte{noise(heavySide), noise(heavySide), noise(heavySide)}}
	first := b.Channel(b.rig)
	first.Say("hello")
	if len(first.Send(three).Requests.Refused()) == 0 {
		b.Fatal("the first request was not refused")
	}
	b.rig.Await("the stuck notice", func() bool { return len(first.Notices()) > 0 })
	var o ordeal
	second := b.Channel(b.rig)
	o.add(second.Send(three))
	o.add(second.Say(stillThere))
	b.wantNoRefusal(o)
}

func (b bot) hugeMessage(chat openclaw.Chat) (o ordeal) {
	o.add(chat.Say(scenario.Task))
	o.add(chat.Say(scenario.Filler("pasted", 850_000)))
	o.add(chat.Say(stillThere))
	return o
}

func guardedHugeMessage(b bot) {
	for _, chat := range []openclaw.Chat{b.Channel(b.rig), b.Web(b.rig)} {
		o := b.hugeMessage(chat)
		b.wantNoRefusal(o)
		b.want("the answer", o.replies[1], "ctxkeel", "not sent")
	}
	if turn := b.Web(b.rig).Say(scenario.Filler("pasted", 850_000)); len(turn.Requests) > 0 {
		b.Errorf("as a chat's first message it was sent:\n%v", turn.Requests)
	}
}

// readLog writes a log of 45 KB, and returns the reply that reads it.
func (b bot) readLog(name string) mock.Reply {
	return mock.Use("read", object{"path": b.rig.Write(filepath.Join(b.Workspace, "logs", name+".log"), scenario.Filler(name, 45_000))})
}

// runawayLoop has the model read on, whatever it is told, until it has asked for more than the window holds.
func (b bot) runawayLoop() (o ordeal) {
	var reads []mock.Reply
	for i := range 22 {
		reads = append(reads, b.readLog(fmt.Sprint("worker-", i)))
	}
	var step atomic.Int32
	b.Model.Script(func(r mock.Request) mock.Reply {
		if r.Kind != mock.Main || r.Has(stillThere) || int(step.Load()) == len(reads) {
			return mock.Reply{}
		}
		return reads[step.Add(1)-1]
	})
	room := b.Channel(b.rig)
	o.add(room.Say("read all the logs"))
	o.add(room.Say(stillThere))
	return o
}

func rescue(b bot) {
	b.rig.Configure(`mode = "observe"`)
	chat := b.Web(b.rig)
	chat.Say(scenario.RuleB)
	if o := b.hugeMessage(chat); !o.requests.Of(mock.Main).Last().Refused() {
		b.Fatalf("the unguarded chat is not stuck:\n%v", o.requests)
	}
	b.rig.Configure("")
	if stuck := b.rig.Status(chat.Key).Stuck; stuck != "tokens" {
		b.Fatalf("stuck is %q", stuck)
	}
	b.rig.Ctxkeel("rescue", chat.Key, "--yes")
	turn := chat.Say(stillThere)
	if len(turn.Requests.Refused()) > 0 || !strings.HasPrefix(turn.Reply, "ok") {
		b.Errorf("the bot said %q after:\n%v", turn.Reply, turn.Requests)
	}
	b.want("the request after the rescue", turn.Last().Text, scenario.Task, scenario.RuleB)
	if stuck := b.rig.Status(chat.Key).Stuck; stuck != "" {
		b.Errorf("stuck is still %q", stuck)
	}
}
