// Package scenario is the one story that ctxkeel must carry through in every
// real host. A host's tests supply a [Driver] and call [Run].
package scenario

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// A Driver works one real host, as its user would.
type Driver interface {
	// Model is the mock that the host talks to.
	Model() *mock.Server
	// Settings lists the host's files and folders that init may change.
	Settings() []string
	// Install runs `ctxkeel init`, and does whatever that asks of the user.
	Install()
	// Say types a prompt into the driver's one session, starting it if need
	// be, and returns when the turn is over, even if the turn failed.
	Say(prompt string)
	// Compact makes the host summarise the session, leaving out of its
	// request all that was said so far. It may take further turns to do so.
	Compact()
	// Flood returns a reply whose calls bring back more than the provider
	// accepts. It may write files, lower the mock's limits and tell ctxkeel
	// of them. It is called before the first Say.
	Flood() mock.Reply
}

// What the user types. The rules are casual on purpose.
const (
	Task  = "Move the invoice export from the nightly job to the quokka queue."
	RuleA = "oh and leave the wombat folder alone, another team owns it"
	RuleB = "btw we use pnpm here, not npm"
)

// Run runs the scenario, and its controls in the bare host. Each part gets a
// fresh rig, in which start sets up the host and its mock, without ctxkeel.
func Run[D Driver](t *testing.T, start func(*rig.Rig) D) {
	part := func(name string, run func(*testing.T, *rig.Rig, Driver)) {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "bare host") {
				testenv.BeforeRelease(t)
			}
			r := rig.New(t)
			run(t, r, start(r))
		})
	}
	part("bare host forgets the rules", func(t *testing.T, _ *rig.Rig, d Driver) {
		request := afterCompaction(t, d)
		if request.Has(Task) && request.Has(RuleA) && request.Has(RuleB) {
			t.Error("the bare host kept everything, so the scenario proves nothing")
		}
	})
	part("rules outlast an empty summary", func(t *testing.T, _ *rig.Rig, d Driver) {
		d.Install()
		request := afterCompaction(t, d)
		for _, want := range []string{Task, RuleA, RuleB, "[State Anchor]"} {
			if !request.Has(want) {
				t.Errorf("request %d lacks %q", request.Number, want)
			}
		}
		d.Say("go on")
		d.Say("and then?")
		log := d.Model().Requests()
		WantCached(t, log[:log.Of(mock.Summary)[0].Number])
		WantCached(t, log[request.Number-1:])
	})
	part("bare host overflows", func(t *testing.T, _ *rig.Rig, d Driver) {
		if len(flood(t, d).Refused()) == 0 {
			t.Error("nothing was refused, so the scenario proves nothing")
		}
	})
	part("an oversized result is never sent", func(t *testing.T, _ *rig.Rig, d Driver) {
		d.Install()
		log := flood(t, d)
		if refused := log.Refused(); len(refused) > 0 {
			t.Errorf("refused:\n%v", refused)
		}
		if !log.Of(mock.Main).Last().Has(stillThere) {
			t.Error("the next prompt did not reach the model")
		}
	})
	part("uninstall restores the settings", func(t *testing.T, r *rig.Rig, d Driver) {
		// Hosts fill in their own settings when they first run.
		d.Say("hello")
		before := r.Snapshot(d.Settings()...)
		d.Install()
		if before.Diff(r.Snapshot(d.Settings()...)) == "" {
			t.Fatal("init changed none of the settings")
		}
		r.Ctxkeel("uninstall", "--yes")
		if diff := before.Diff(r.Snapshot(d.Settings()...)); diff != "" {
			t.Errorf("settings (-before init +after uninstall):\n%s", diff)
		}
	})
}

// afterCompaction types the task and rules, and returns [PastCompaction].
func afterCompaction(t *testing.T, d Driver) mock.Request {
	t.Helper()
	Tell(d, Task, RuleA, RuleB, "go on")
	return PastCompaction(t, d)
}

// PastCompaction has the host compact, and returns the model's request for the first prompt after that.
func PastCompaction(t *testing.T, d Driver) mock.Request {
	t.Helper()
	const next = "what comes next?"
	log := d.Model().During(func() {
		d.Compact()
		d.Say(next)
	})
	summary, request := log.Of(mock.Summary).Last(), log.Of(mock.Main).Last()
	if summary.Number == 0 || request.Number < summary.Number || !request.Has(next) {
		t.Fatal("want a summary, and then the prompt")
	}
	return request
}

const stillThere = "are you still there?"

// flood returns the requests from an oversized batch to the end of the next turn.
func flood(t *testing.T, d Driver) mock.Log {
	t.Helper()
	batch := d.Flood()
	d.Say(Task)
	d.Model().Queue(batch)
	log := d.Model().During(func() {
		d.Say("read all the logs")
		d.Say(stillThere)
	})
	if len(log.Where(func(r mock.Request) bool { return len(r.Reply.Calls) > 0 })) == 0 {
		t.Fatal("the model never made its calls")
	}
	return log
}

// Filler returns at least size bytes of log lines, each unique and holding tag.
func Filler(tag string, size int) string {
	var b strings.Builder
	for line := 1; b.Len() < size; line++ {
		fmt.Fprintf(&b, "%s entry %05d: the worker took a batch from the queue, checked every record in it and wrote them out\n", tag, line)
	}
	return b.String()
}

// ReadLogs writes count logs of the given size, and returns the reply that reads them all at once.
func ReadLogs(r *rig.Rig, count, size int, read func(path string) mock.Reply) (reply mock.Reply) {
	r.T.Helper()
	for i := range count {
		name := fmt.Sprintf("worker-%02d", i)
		path := r.Write("logs/"+name+".txt", Filler(name, size))
		reply.Calls = append(reply.Calls, read(path).Calls...)
	}
	return reply
}
