package web_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/host/fleettest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

var soak = flag.Duration("soak", 10*time.Minute, "how long BenchmarkServe's sessions grow")

// BenchmarkServe measures the real binary with 1,000 sessions, 50 of them active:
//
//	CTXKEEL_E2E=1 go test ./e2e/web -run '^$' -bench Serve -timeout 30m
func BenchmarkServe(b *testing.B) {
	r := rig.New(b)
	r.Env["CTXKEEL_TOKEN"] = token
	var active []*fleettest.Transcript
	for n := range 1000 {
		s := fleettest.Numbered(b, r.Home, fmt.Sprintf("%s/p%d", r.Project, n%40), n).Prompt("Make the importer stream its rows")
		if n >= 50 {
			work(s, 20).Age(72 * time.Hour)
		} else {
			active = append(active, work(s, 200))
		}
	}
	wall, cpu := firstScreen(r)
	b.ReportMetric(wall, "first-screen-ms")
	b.ReportMetric(cpu, "first-screen-cpu-ms")

	running := serve(r)
	url, server := withToken(running.url), running.Process
	ctx, stop := context.WithCancel(b.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for path, every := range map[string]time.Duration{
		"/api/sessions": time.Second / 2, "/api/sessions/claude-code/" + active[0].ID: time.Second / 2, "/metrics": 15 * time.Second,
	} {
		clients.Go(func() { poll(ctx, url+path, every) })
	}
	time.Sleep(5 * time.Second)
	b.ReportMetric(cpuDuring(r, server, func() { time.Sleep(time.Minute) }), "idle-%cpu")

	var resident []float64
	b.ReportMetric(cpuDuring(r, server, func() {
		// Each session takes a step every five seconds.
		for n, end := 0, time.Now().Add(*soak); time.Now().Before(end); n++ {
			work(active[n%len(active)], 1)
			resident = append(resident, megabytes(r, server, "VmRSS:"))
			time.Sleep(100 * time.Millisecond)
		}
	}), "busy-%cpu")
	fifth := len(resident) / 5
	b.ReportMetric(median(resident[fifth:2*fifth]), "early-MB")
	b.ReportMetric(median(resident[4*fifth:]), "late-MB")
	b.ReportMetric(megabytes(r, server, "VmHWM:"), "peak-MB")
	b.ReportMetric(0, "ns/op")
}

func work(s *fleettest.Transcript, steps int) *fleettest.Transcript {
	for range steps {
		if s.Use("Read", fmt.Sprint("file", s.Tokens%97, ".go"), 700); s.Tokens > 165_000 {
			s.Compact("The importer is being changed.").Prompt("Carry on with the importer")
		}
	}
	return s
}

// firstScreen is the median time from starting the program to having the overview's data,
// and the CPU time until that has every title. The first start fills the cache.
func firstScreen(r *rig.Rig) (wall, cpu float64) {
	var times, costs []float64
	for range 12 {
		start := time.Now()
		server := r.Start(r.Bin, "serve", "--listen", "127.0.0.1:0")
		for !strings.HasSuffix(server.Stdout(), "\n") && !server.Exited() {
			time.Sleep(time.Millisecond)
		}
		body := fetch(r.T, withToken(strings.TrimSpace(server.Stdout()))+"api/sessions")
		if times = append(times, time.Since(start).Seconds()*1000); strings.Count(body, `"title"`) != 50 {
			r.T.Fatalf("want 50 sessions: %.300s", body)
		}
		for strings.Contains(body, `"title":""`) {
			body = fetch(r.T, withToken(strings.TrimSpace(server.Stdout()))+"api/sessions")
		}
		costs = append(costs, 10*ticks(r, server))
		server.Kill()
	}
	return median(times[1:]), median(costs[1:])
}

// poll asks as an open page does.
func poll(ctx context.Context, url string, every time.Duration) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	for ticks := time.Tick(every); ; {
		if response, err := http.DefaultClient.Do(request); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
			request.Header.Set("If-None-Match", response.Header.Get("ETag"))
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func number(r *rig.Rig, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	testenv.Check(r.T, err)
	return n
}

// ticks is the CPU time so far, in hundredths of a second.
func ticks(r *rig.Rig, p *rig.Process) float64 {
	fields := strings.Fields(r.Read(fmt.Sprintf("/proc/%d/stat", p.Pid())))
	return number(r, fields[13]) + number(r, fields[14])
}

// cpuDuring is a percentage of one core.
func cpuDuring(r *rig.Rig, p *rig.Process, span func()) float64 {
	before, start := ticks(r, p), time.Now()
	span()
	return (ticks(r, p) - before) / time.Since(start).Seconds()
}

func megabytes(r *rig.Rig, p *rig.Process, field string) float64 {
	words := strings.Fields(r.Read(fmt.Sprintf("/proc/%d/status", p.Pid())))
	return number(r, words[slices.Index(words, field)+1]) * 1024 / 1e6
}
