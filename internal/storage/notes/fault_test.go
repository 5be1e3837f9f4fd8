//go:build unix

package notes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// child is this test again, in a process that finds its folder with childFolder.
func child(t *testing.T, f Folder, name string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{"MEMORY_TEST_ROOT=" + f.Root, "MEMORY_TEST_LOCKS=" + f.Locks, "MEMORY_TEST_NAME=" + name}
	return cmd
}

func childFolder() (f Folder, name string) {
	return Folder{Root: os.Getenv("MEMORY_TEST_ROOT"), Locks: os.Getenv("MEMORY_TEST_LOCKS")}, os.Getenv("MEMORY_TEST_NAME")
}

// writeAll tries each way of changing a file.
func writeAll(ctx context.Context, f Folder, text string) []error {
	_, stateErr := f.WriteState(ctx, []Field{{"task", text}}, "", noon())
	_, entryErr := f.Remember(ctx, Entry{Text: text})
	_, _, summaryErr := f.appendSummary(ctx, Summary{At: noon(), Level: "warning", Session: digest(text), Body: text})
	_, handoffErr := f.SaveHandoff(ctx, Handoff{Text: text, At: noon()})
	return []error{stateErr, entryErr, summaryErr, handoffErr}
}

func allFail(t *testing.T, errs []error, cause error) {
	t.Helper()
	for i, err := range errs {
		if err == nil || cause != nil && !errors.Is(err, cause) {
			t.Errorf("write %d: %v", i, err)
		}
	}
}

func TestFiftyWritersSomeKilled(t *testing.T) {
	const writers, rounds = 50, 3
	filler := strings.Repeat("word ", 200) + "end"
	if f, name := childFolder(); name != "" {
		for round := range rounds {
			key := name + "-" + strconv.Itoa(round)
			testenv.Check(t, f.change(t.Context(), func(tree) error { fmt.Println("locked"); return nil }))
			_, err := f.Remember(t.Context(), Entry{Text: key + " " + filler})
			testenv.Check(t, err)
			summarize(t, f, Summary{At: noon(), Level: "warning", Session: key, Body: filler}, true)
			_, err = f.WriteState(t.Context(), []Field{{key, filler}}, "", noon())
			testenv.Check(t, err)
			fmt.Println("saved", key)
		}
		return
	}

	f := newFolder(t)
	var group sync.WaitGroup
	saved := make([][]string, writers)
	for i := range writers {
		group.Go(func() {
			cmd := child(t, f, "w"+strconv.Itoa(i))
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Error(err)
				return
			}
			doomed := i%3 == 0
			for lines := bufio.NewScanner(out); lines.Scan(); {
				if key, ok := strings.CutPrefix(lines.Text(), "saved "); ok {
					saved[i] = append(saved[i], key)
				} else if doomed && len(saved[i]) > 0 {
					// It has just given up the lock, so it is likely to have it again, and be writing.
					time.Sleep(rand.N(5 * time.Millisecond))
					_ = cmd.Process.Kill()
				}
			}
			if err := cmd.Wait(); !doomed && (err != nil || len(saved[i]) != rounds) {
				t.Errorf("writer %d saved %v: %v", i, saved[i], err)
			}
		})
	}
	group.Wait()

	seen := map[string]int{}
	entries := textsOf(t, f)
	for _, text := range entries {
		seen[strings.TrimSuffix(text, " "+filler)]++
	}
	summaries, err := f.Summaries("", time.Time{})
	testenv.Check(t, err)
	for _, s := range summaries {
		seen[s.Session]++
	}
	for _, field := range stateOf(t, f).Fields() {
		if field.Value == filler {
			seen[field.Key]++
		}
	}
	for _, keys := range saved {
		for _, key := range keys {
			if seen[key] != 3 {
				t.Errorf("%s is in %d of 3 files", key, seen[key])
			}
		}
	}
	daily := content(t, f.path("memory/2026-02-15.md"))
	testenv.Equal(t, strings.Count(daily, "<!-- COMPRESSED"), len(summaries))
	testenv.Equal(t, strings.Count(daily, filler), len(summaries))
	testenv.Equal(t, strings.Count(content(t, f.DurablePath()), labelOpen), len(entries))
}

func TestOneSummaryFromTwelveProcesses(t *testing.T) {
	if f, name := childFolder(); name != "" {
		hours, _ := strconv.Atoi(name)
		_, _, err := f.appendSummary(t.Context(), Summary{At: noon().Add(time.Duration(6+hours) * time.Hour), Level: "warning", Session: "a"})
		testenv.Check(t, err)
		return
	}
	f := newFolder(t)
	var children []*exec.Cmd
	for i := range 12 {
		children = append(children, child(t, f, strconv.Itoa(i)))
		testenv.Check(t, children[i].Start())
	}
	for _, cmd := range children {
		testenv.Check(t, cmd.Wait())
	}
	summaries, err := f.Summaries("a", time.Time{})
	testenv.Check(t, err)
	testenv.Equal(t, len(summaries), 1)
}

func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	testenv.Check(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = content(t, path)
		}
		return err
	}))
	return files
}

func TestFullDiskLeavesFilesWhole(t *testing.T) {
	if f, name := childFolder(); name != "" {
		testenv.Check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2000, Max: 2000}))
		allFail(t, writeAll(t.Context(), f, strings.Repeat("word ", 1000)), syscall.EFBIG)
		return
	}
	if testing.CoverMode() != "" {
		t.Skip("the child could not write its coverage")
	}
	f := newFolder(t)
	testenv.Check(t, errors.Join(writeAll(t.Context(), f, "before")...))
	before := snapshot(t, f.Root)
	if out, err := child(t, f, "full").CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	testenv.Equal(t, snapshot(t, f.Root), before)
}

func TestHungLockHolder(t *testing.T) {
	f := newFolder(t)
	alias := Folder{Root: filepath.Join(t.TempDir(), "link"), Locks: f.Locks}
	testenv.Check(t, os.Symlink(f.Root, alias.Root))
	testenv.Check(t, f.change(t.Context(), func(tree) error {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		allFail(t, writeAll(ctx, alias, "x"), context.DeadlineExceeded)
		return nil
	}))
}

func TestAnotherProgramsAppendIsKept(t *testing.T) {
	f, interfered := newFolder(t), false
	testenv.Check(t, f.change(t.Context(), func(dir tree) error {
		return dir.extend(durableFile, func(string) (string, error) {
			if !interfered {
				put(t, f.DurablePath(), "theirs\n")
			}
			interfered = true
			return "ours\n", nil
		})
	}))
	testenv.Equal(t, content(t, f.DurablePath()), "theirs\n\nours\n")
}

func TestLinksAndPipesLeadNowhere(t *testing.T) {
	outside := newFolder(t)
	testenv.Check(t, errors.Join(writeAll(t.Context(), outside, "private")...))
	before := snapshot(t, outside.Root)
	link := func(f Folder, name string) error { return os.Symlink(outside.path(name), f.path(name)) }
	pipe := func(f Folder, name string) error { return syscall.Mkfifo(f.path(name), 0o600) }
	for _, plant := range []func(Folder, string) error{link, pipe} {
		for _, names := range [][]string{{stateFile, memoryDir}, {stateFile, durableFile, handoffDir, "memory/2026-02-15.md"}} {
			f := newFolder(t)
			for _, name := range names {
				testenv.Check(t, os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
				testenv.Check(t, plant(f, name))
			}
			allFail(t, writeAll(t.Context(), f, "x"), nil)
			state, _ := f.ReadState()
			entries, _ := f.Entries()
			summaries, _ := f.Summaries("", time.Time{})
			handoff, _, _ := f.LatestHandoff("")
			files, _ := f.Files()
			if state != nil || len(entries)+len(summaries)+len(handoff.Text)+len(files) > 0 {
				t.Errorf("%v: read %v %v %v %v %v", names, state, entries, summaries, handoff, files)
			}
		}
	}
	testenv.Equal(t, snapshot(t, outside.Root), before)
}

func TestLimits(t *testing.T) {
	f := newFolder(t)
	allFail(t, writeAll(t.Context(), f, strings.Repeat("x", MaxFile+1)), errTooLarge)
	for _, path := range []string{f.StatePath(), f.DurablePath()} {
		put(t, path, "")
		testenv.Check(t, os.Truncate(path, 1<<32))
	}
	_, stateErr := f.ReadState()
	_, entriesErr := f.Entries()
	allFail(t, []error{stateErr, entriesErr}, errTooLarge)
}
