//go:build unix

package faults_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// initBudget is the most that all packages may allocate before main, in bytes. Every hook pays for it.
const initBudget = 450_000

func TestStartUpStaysLight(t *testing.T) {
	t.Parallel()
	b := sandbox.New(t)
	b.Env = append(b.Env, "GODEBUG=inittrace=1")
	trace := b.Run("hook").Stderr
	total, own := 0, 0
	for line := range strings.Lines(trace) {
		var (
			name      string
			at, clock float64
			bytes     int
		)
		if _, err := fmt.Sscanf(line, "init %s @%f ms, %f ms clock, %d bytes", &name, &at, &clock, &bytes); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if total += bytes; strings.Contains(name, "ctxkeel") {
			own += bytes
		}
	}
	const ownBudget = 4 << 10
	if t.Logf("%d bytes, %d of them ours", total, own); total == 0 || total > initBudget || own > ownBudget {
		t.Errorf("the budget is %d, and %d for ours:\n%s", initBudget, ownBudget, trace)
	}
}

// A shape says which of a transcript's ids and times are new.
type shape string

const (
	allNew shape = "all new"
	// frozen has every id checked against all earlier ones.
	frozen shape = "one time"
	// doubled writes each turn twice.
	doubled shape = "repeated ids"
)

// grow repeats a turn until a Claude Code transcript has this size, and says how many turns it added.
func grow(s *sandbox.Session, size int, as shape) (turns int) {
	s.T.Helper()
	opening := s.Read(s.Path)
	tick := s.Tick
	s.Tick = 0
	s.Prompt("Please look at the next part of the consumer, number #turn#, and tell me whether it handles a retry the way that we agreed.")
	for range 12 {
		s.Shell("grep -n retry internal/part#turn#/consumer.go", strings.Repeat("\tif err := queue.Retry(ctx, message); err != nil {\n", 70), false)
	}
	s.Reply(strings.Repeat("It handles the retry, and I checked the tests too. ", 10), 0)
	turn := strings.TrimPrefix(s.Read(s.Path), opening)
	s.Write(s.Path, opening)
	file, err := os.OpenFile(s.Path, os.O_WRONLY|os.O_APPEND, 0)
	s.Check(err)
	defer file.Close()
	out := bufio.NewWriterSize(file, 1<<20)
	stamp := sandbox.JSON(s.Clock)
	for written := 0; written < size; turns++ {
		text := strings.NewReplacer("#turn#", fmt.Sprint(turns), "r0000", fmt.Sprint("t", turns, "-")).Replace(turn)
		var timed strings.Builder
		for line := range strings.Lines(text) {
			if as != frozen {
				s.Clock = s.Clock.Add(time.Microsecond)
			}
			timed.WriteString(strings.Replace(line, stamp, sandbox.JSON(s.Clock), 1))
		}
		if as == doubled {
			timed.WriteString(timed.String())
		}
		_, _ = out.WriteString(timed.String()) // Flush reports it
		written += timed.Len()
	}
	s.Check(out.Flush())
	s.Tick = tick
	return turns
}

func TestHooksGetThroughTwoGigabytes(t *testing.T) {
	testenv.BeforeRelease(t)
	for as, size := range map[shape]int{allNew: 2 << 30, frozen: 500e6, doubled: 500e6} {
		t.Run(string(as), func(t *testing.T) {
			s := sandbox.New(t).Session("claude-code")
			underLimit(s.Box, memoryCap)
			work(s)
			turns := grow(s, size, as)
			s.Compact()
			s.Write(filepath.Join(s.Data, "outbox"), "") // so that no background process helps

			var (
				answer  string
				hooks   int
				slowest time.Duration
				peak    int
			)
			for moment := sandbox.Compacted; !strings.Contains(answer, anchorMark) && hooks < 300; moment = sandbox.Requesting {
				got := s.Exec(strings.NewReader(s.Payload(moment, "")), nil, s.Argv("hook", s.Host)...)
				answer, hooks, slowest, peak = s.Harmless(got), hooks+1, max(slowest, got.Took), max(peak, got.Peak)
				if len(snapshots(s.Box)) != 1 {
					t.Fatalf("hook %d kept no progress; faults: %s", hooks, s.Faults())
				}
			}
			t.Logf("%d hooks; the slowest took %v, and the largest %d MB", hooks, slowest, peak>>20)
			wantLatestTurn(t, answer, turns)
			if counts := figures(s)["counts"].(map[string]any); counts["prompts"] != float64(turns+2) || counts["tool_calls"] != float64(12*turns+1) {
				t.Errorf("%d turns gave %v", turns, counts)
			}
		})
	}
}

func TestTheBackgroundFinishesWhatOneHookCouldNot(t *testing.T) {
	testenv.BeforeRelease(t)
	s := sandbox.New(t).Session("claude-code")
	work(s)
	turns := grow(s, 500e6, allNew)
	s.Compact()
	wantLatestTurn(t, s.Fire(sandbox.Compacted, "")+s.Fire(sandbox.Requesting, ""), turns)
}

// wantLatestTurn checks that an anchor has the first rule of a grown session, and its last request as the task.
func wantLatestTurn(t *testing.T, answer string, turns int) {
	t.Helper()
	testenv.Holds(t, answer, anchorMark, rule, fmt.Sprintf("task: Please look at the next part of the consumer, number %d,", turns-1), "!not reported done")
}

// measure reports a command's CPU time and peak memory. Run it with -run '^$': Linux counts the peak of the test process too.
func measure(b *testing.B, s *sandbox.Session, want string, args ...string) {
	b.Helper()
	var (
		cpu  time.Duration
		peak int
	)
	for b.Loop() {
		got := s.Run(args...)
		if got.Code != 0 || !strings.Contains(got.Stdout, want) {
			b.Fatalf("got %+v", got)
		}
		cpu, peak = cpu+got.CPU, max(peak, got.Peak)
	}
	b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(peak)/1e6, "peak-MB")
}

// The aim is under 200 ms of CPU.
func BenchmarkAnchorOf100MB(b *testing.B) {
	s := sandbox.New(b).Session("claude-code")
	work(s)
	grow(s, 100e6, allNew)
	s.Must("anchor", s.Path)
	measure(b, s, rule, "anchor", s.Path)
}

// The aim is under 100 MB of memory. With -benchtime 1x the session has not been read before.
func BenchmarkRescueOf500MB(b *testing.B) {
	s := sandbox.New(b).Session("claude-code")
	work(s)
	grow(s, 500e6, allNew)
	s.Compact()
	s.Prompt("Read the log.")
	s.Shell("cat log", strings.Repeat("a line of output\n", 80_000), false)
	s.Refuse(400, "prompt is too long: 400000 tokens > 200000 maximum")
	measure(b, s, `"method": "copy"`, "rescue", "--json", s.Path)
}

// The aim is the same cost at both sizes, and at most 1.5 times Claude Code's.
func BenchmarkHookOfEachHost(b *testing.B) {
	output := strings.Repeat("a line of output\n", 1200)
	for _, host := range sandbox.Hosts() {
		for _, megabytes := range []int{1, 100} {
			b.Run(fmt.Sprint(host, "/", megabytes, "MB"), func(b *testing.B) {
				s := sandbox.New(b).Session(host)
				work(s)
				for step := range megabytes * 1e6 / len(output) {
					s.Shell(fmt.Sprint("cat part", step), output, false)
				}
				s.Compact()
				s.Reply("Going on.", 30_000)
				s.Must("anchor", s.Path)
				s.Fire(sandbox.Requesting, "")
				var spent []time.Duration
				for b.Loop() {
					s.Shell(fmt.Sprint("make part", len(spent)), "ok", false)
					got := s.Exec(strings.NewReader(s.Payload(sandbox.Returned, "ok")), nil, s.Argv("hook", host)...)
					s.Harmless(got)
					spent = append(spent, got.CPU)
				}
				if faults := s.Faults(); faults != "" {
					b.Fatal(faults)
				}
				slices.Sort(spent)
				b.ReportMetric(spent[len(spent)/2].Seconds()*1000, "cpu-ms/op")
			})
		}
	}
}
