//go:build linux

package recall

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/claude"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

var (
	megabytes = flag.Int64("megabytes", 500, "how much transcript BenchmarkCorpus indexes, at least")
	sessions  = flag.Int("sessions", 0, "how many sessions it indexes, at least")
)

func usage(tb testing.TB) (cpu time.Duration, peakMB float64) {
	var u syscall.Rusage
	testenv.Check(tb, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), float64(u.Maxrss) / 1000
}

// plainCorpus decompresses the Claude Code transcripts, as the host would have written them.
func plainCorpus(tb testing.TB) (paths []string) {
	packed, err := filepath.Glob(filepath.Join(testenv.Shared(tb, "corpus", claude.Name), "*.zst"))
	testenv.Check(tb, err)
	dir := tb.TempDir()
	for i, from := range packed {
		file, err := os.Create(filepath.Join(dir, fmt.Sprint(i, ".jsonl")))
		testenv.Check(tb, err)
		testenv.Check(tb, host.Lines(tb.Context(), from, func(line []byte) error {
			_, err := bytes.NewReader(line).WriteTo(file)
			return err
		}))
		testenv.Check(tb, file.Close())
		paths = append(paths, file.Name())
	}
	return paths
}

// BenchmarkCorpus indexes the corpus, repeated as separate sessions of one project,
// and then searches it. Each search opens the index afresh, as a command does.
func BenchmarkCorpus(b *testing.B) {
	paths, src, x := plainCorpus(b), claude.New(hosttest.Env(b)), newIndex(b)
	start, _ := usage(b)
	count, size := 0, int64(0)
	for ; size < *megabytes*1e6 || count < *sessions; count++ {
		info, err := os.Stat(paths[count%len(paths)])
		testenv.Check(b, err)
		size += info.Size()
		testenv.Check(b, x.Sync(b.Context(), src, host.Ref{Host: claude.Name, ID: fmt.Sprint(count), Path: paths[count%len(paths)]}, "shop"))
	}
	end, peak := usage(b)
	info, err := os.Stat(x.db.path)
	testenv.Check(b, err)
	fmt.Printf("indexed %d sessions, %d MB: %.1f s of CPU, %.0f MB peak memory, %d MB on disk\n", count, size/1e6, (end - start).Seconds(), peak, info.Size()/1e6)

	for name, text := range map[string]string{
		"rare":     "validation",
		"common":   "the",
		"path":     "src/main/index.ts",
		"decision": "what did I decide about the checkpoint names",
		"name":     "file_path toolUse",
		"question": "why did we decide to change the test file and run the build again after the error?",
	} {
		b.Run(name, func(b *testing.B) {
			start, _ := usage(b)
			for b.Loop() {
				fresh, err := Open(x.db.path)
				testenv.Check(b, err)
				if len(hitsFor(b, fresh, Query{Text: text, Project: "shop"})) == 0 {
					b.Fatal("no hits")
				}
				testenv.Check(b, fresh.Close())
			}
			end, _ := usage(b)
			b.ReportMetric((end-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
