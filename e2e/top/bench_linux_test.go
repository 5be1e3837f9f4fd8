package top_test

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
)

var soak = flag.Duration("soak", time.Minute, "how long BenchmarkLongRun keeps its sessions growing")

// crowd writes 1,000 sessions, of which 40 transcripts and 10 Discord channels are active.
// It gives a function that adds a step to the nth of those.
func crowd(r *rig.Rig) (grow func(n int)) {
	const sessions, transcripts, channels, projects = 1000, 40, 10, 25
	fleet := fleettest.New(r.T, r.Home)
	var steps []func(tokens int)
	for i := range sessions - channels {
		t := fleet.Claude(strconv.Itoa(i), fmt.Sprint("project", i%projects)).Prompt("Make the tests pass.").Climb(20_000, 60_000, 20)
		if i >= transcripts {
			t.Age(72 * time.Hour)
			continue
		}
		steps = append(steps, func(tokens int) {
			t.Run(tokens, fmt.Sprint("go test ./part", tokens), strings.Repeat("ok part 0.1s\n", 150))
		})
	}
	for i := range channels {
		c := fleet.Discord(strconv.Itoa(i)).Turn("Hello", 60_000)
		steps = append(steps, func(tokens int) { c.Turn(fmt.Sprint("What about part ", tokens, "?"), tokens) })
	}
	r.Ctxkeel("status", "--all") // warms the cache
	return func(n int) { steps[n%len(steps)](60_000 + n/len(steps)*1000) }
}

// BenchmarkFirstScreen times top from its start until its rows are on the screen, as seen through tmux.
func BenchmarkFirstScreen(b *testing.B) {
	r := rig.New(b)
	crowd(r)
	term := r.Terminal(`while echo ready && read -r flags; do clear; sh -c 'echo $$ >pid; exec ctxkeel top $0' "$flags"; done`)
	for _, flags := range []string{"", "--all"} {
		const runs = 9
		var took, used []time.Duration
		for range runs {
			term.Await("ready")
			term.Press("-l", " "+flags)
			start := time.Now()
			for term.Press("Enter"); !strings.Contains(term.Screen(), "CONTEXT"); {
				if time.Since(start) > r.Timeout {
					b.Fatal("no rows came")
				}
			}
			took = append(took, time.Since(start))
			used = append(used, process{r: r, pid: strings.TrimSpace(r.Read(filepath.Join(r.Project, "pid")))}.cpu())
			term.Press("q")
		}
		slices.Sort(took)
		b.ReportMetric(float64(took[runs/2].Milliseconds()), "top"+flags+"-ms")
		slices.Sort(used)
		b.ReportMetric(float64(used[runs/2].Milliseconds()), "top"+flags+"-cpu-ms")
	}
	b.ReportMetric(0, "ns/op")
}

type process struct {
	r         *rig.Rig
	name, pid string
}

// cpu is the time that the process has run for. /proc counts it in hundredths of a second.
func (p process) cpu() time.Duration {
	_, rest, _ := strings.Cut(p.r.Read("/proc/"+p.pid+"/stat"), ") ")
	const userField, systemField = 11, 12
	fields := strings.Fields(rest)
	user, _ := strconv.Atoi(fields[userField])
	system, _ := strconv.Atoi(fields[systemField])
	return time.Duration(user+system) * time.Second / 100
}

func (p process) megabytes() float64 {
	_, rest, _ := strings.Cut(p.r.Read("/proc/"+p.pid+"/status"), "VmRSS:")
	kilobytes, _ := strconv.Atoi(strings.Fields(rest)[0])
	return float64(kilobytes) * 1024 / 1e6
}

// BenchmarkLongRun runs top, top --all and watch side by side. It measures them for a minute in which
// nothing happens, and then while each active session takes a step every five seconds:
//
//	CTXKEEL_E2E=1 go test ./e2e/top -run '^$' -bench LongRun -timeout 20m -soak 10m
func BenchmarkLongRun(b *testing.B) {
	r := rig.New(b)
	grow := crowd(r)
	var processes []process
	for _, command := range []string{"top", "top --all", "watch"} {
		own, name := r.For(b), strings.ReplaceAll(command, " ", "")
		own.Env = maps.Clone(r.Env)
		own.Env["TMPDIR"] = filepath.Dir(r.Write(filepath.Join(r.Env["TMPDIR"], name, "pid"), "")) // a tmux of its own
		term := own.Terminal(`sh -c 'echo $$ >"$TMPDIR/pid"; exec ctxkeel ` + command + `'`)
		term.Await(" session")
		processes = append(processes, process{r, name, strings.TrimSpace(r.Read(filepath.Join(own.Env["TMPDIR"], "pid")))})
	}
	share := func(label string, during func()) {
		start, before := time.Now(), make([]time.Duration, len(processes))
		for i, p := range processes {
			before[i] = p.cpu()
		}
		during()
		for i, p := range processes {
			b.ReportMetric(100*float64(p.cpu()-before[i])/float64(time.Since(start)), p.name+"-"+label+"-%cpu")
			b.ReportMetric(p.megabytes(), p.name+"-"+label+"-MB")
		}
	}
	time.Sleep(5 * time.Second) // past the start
	share("idle", func() { time.Sleep(time.Minute) })

	const samples, pace = 10, 100 * time.Millisecond
	memory := make([][]string, len(processes))
	share("busy", func() {
		steps := max(samples, int(*soak/pace))
		for n := range steps {
			grow(n)
			if time.Sleep(pace); (n+1)%(steps/samples) == 0 {
				for i, p := range processes {
					memory[i] = append(memory[i], fmt.Sprintf("%.1f", p.megabytes()))
				}
			}
		}
	})
	for i, p := range processes {
		b.Logf("%s, MB at each tenth of %s: %s", p.name, *soak, strings.Join(memory[i], " "))
	}
	b.ReportMetric(0, "ns/op")
}
