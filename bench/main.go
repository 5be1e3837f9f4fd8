//go:build linux

// Bench measures ctxkeel beside its peers. They are ccusage, CCometixLine and an empty Go program.
//
//	go run ./bench -corpus ../shared/corpus/claude-code
//
// It needs npm for the peers, and about 1 GB of scratch space (4 GB with -tenfold).
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const megabyte = 1_000_000

func main() {
	log.SetFlags(0)
	var (
		corpus  = flag.String("corpus", "../shared/corpus/claude-code", "a `folder` of Claude Code transcripts, plain or .zst")
		work    = flag.String("work", "", "keep the programs and transcripts in this `folder` between runs")
		runs    = flag.Int("runs", 101, "interleaved runs of each step; scans get a twentieth")
		only    = flag.String("only", "", "run only the `part` named step, call or scan")
		tenfold = flag.Bool("tenfold", false, "also scan ten times the bytes, and ten times the sessions")
		size    = flag.Int("write", 0, "only write -files transcripts with a median of this many `bytes`, and -work as their home")
		files   = flag.Int("files", 1, "see -write")
	)
	flag.Parse()
	if *size > 0 {
		writeHome(*corpus, *work, *files, *size)
		return
	}
	if *work == "" {
		dir, err := os.MkdirTemp("", "ctxkeel-bench")
		check(err)
		defer os.RemoveAll(dir)
		*work = dir
	}
	b := bench{work: *work, corpus: *corpus, runs: *runs}
	b.install()
	fmt.Printf("%s, %d cores. Median CPU time and peak memory.\n", runtime.Version(), runtime.NumCPU())
	if *only == "" || *only == "step" {
		b.steps()
	}
	if *only == "" || *only == "call" {
		b.calls()
	}
	if *only == "" || *only == "scan" {
		b.scans(*tenfold)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	work, corpus string
	runs         int
}

func (b bench) path(elem ...string) string { return filepath.Join(b.work, filepath.Join(elem...)) }

func (b bench) ccusage() string {
	return b.path("node_modules/@ccusage/ccusage-linux-x64/bin/ccusage")
}

func (b bench) ccline() string { return b.path("node_modules/@cometix/ccline-linux-x64/ccline") }

func (b bench) install() {
	check(os.MkdirAll(b.work, 0o700))
	check(os.WriteFile(b.path("empty.go"), []byte("package main\n\nfunc main() {}\n"), 0o600))
	for program, source := range map[string]string{"ctxkeel": "./cmd/ctxkeel", "empty": b.path("empty.go")} {
		do("env", "CGO_ENABLED=0", "go", "build", "-ldflags=-s -w", "-o", b.path("built"), source)
		// As from an archive. The linker's own file is cached in smaller pieces, which take longer to map.
		do("install", b.path("built"), b.path(program))
	}
	if _, err := os.Stat(b.ccusage()); err != nil {
		do("npm", "install", "--silent", "--ignore-scripts", "--prefix", b.work, "ccusage@20.0.24", "@cometix/ccline-linux-x64@1.1.2")
		do("chmod", "+x", b.ccusage(), b.ccline())
	}
}

func do(program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	check(cmd.Run())
}

// home gives a home folder with transcripts in it. Another process writes them,
// because a child's peak memory starts from its parent's.
func (b bench) home(files, size int) (home string, transcripts []string) {
	home = b.path(fmt.Sprintf("home-%dx%d", files, size))
	if _, err := os.Stat(home); err != nil {
		self, err := os.Executable()
		check(err)
		do(self, "-corpus", b.corpus, "-work", home, "-files", fmt.Sprint(files), "-write", fmt.Sprint(size))
	}
	transcripts, err := filepath.Glob(filepath.Join(home, ".claude", "projects", "*", "*.jsonl"))
	check(err)
	return home, transcripts
}
