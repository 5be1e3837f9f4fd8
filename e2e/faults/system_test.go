//go:build unix

package faults_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"github.com/ctxkeel/ctxkeel/e2e/sandbox"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// onFullDisk moves the box to a small file system, fills that, runs ctxkeel, and copies back what it left.
func onFullDisk(s *sandbox.Session) {
	disk, outer := s.T.TempDir(), s.T.TempDir()
	s.Need("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", disk)
	const script = `root=$1 disk=$2 outer=$3; shift 3
		mount -t tmpfs -o size=2m tmpfs "$disk" && cp -a "$root/." "$disk" && mount --bind "$root" "$outer" && mount --bind "$disk" "$root" || exit 99
		cd "$root/project"; cat /dev/zero >"$root/filler" 2>/dev/null
		"$@"; code=$?
		rm "$root/filler"; cp -a "$root/." "$outer" 2>/dev/null; exit $code`
	s.Wrap = []string{sandbox.Program("unshare"), "-rm", "sh", "-c", script, "sh", s.Root, disk, outer}
}

// readOnly takes the right to write from ctxkeel. Root cannot lose it, so ctxkeel then runs as nobody.
func readOnly(s *sandbox.Session) {
	const nobody = 65534
	chmod := func(file, dir fs.FileMode) error {
		return filepath.WalkDir(s.Root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				return os.Chmod(path, dir)
			}
			return os.Chmod(path, file)
		})
	}
	s.Check(chmod(0o444, 0o555))
	s.T.Cleanup(func() { _ = chmod(0o644, 0o755) })
	if os.Getuid() == 0 {
		s.User = &syscall.Credential{Uid: nobody, Gid: nobody}
		s.Need("sh", "-c", `test -x "$0"`, sandbox.Binary())
	}
}

func TestWhenNothingCanBeWritten(t *testing.T) {
	for name, fault := range map[string]func(*sandbox.Session){
		"full disk":       onFullDisk,
		"file size limit": func(s *sandbox.Session) { underLimit(s.Box, "-f 0") },
		"read-only home":  readOnly,
	} {
		t.Run(name, func(t *testing.T) {
			forOneHost(t, sandbox.Hosts(), func(t *testing.T, host string) {
				s := withNotes(t, host)
				s.Compact()
				notes := s.Files(s.Project)
				fault(s)
				s.Fire(sandbox.Compacting, "")
				wantAnchor(s, s.Fire(sandbox.Compacted, ""))
				if answer := s.Fire(sandbox.Prompted, "pin: never rename the queue"); !strings.Contains(answer, "could not be pinned") {
					t.Errorf("a pin was lost without a word: %.300s", answer)
				}
				for _, args := range [][]string{{"remember", "Keep the old queue."}, {"state", "set", "task", "another"}} {
					if got := s.Run(args...); got.Code != 1 || got.Stderr == "" {
						t.Errorf("%q gave %+v", args, got)
					}
				}
				if figures(s); !maps.Equal(notes, s.Files(s.Project)) {
					t.Errorf("the notes changed: %q", s.Files(s.Project))
				}
			})
		})
	}
}

func TestAnAnchorThatCannotBeMarkedAsGivenStopsComing(t *testing.T) {
	forHosts(t, fileHosts(), func(t *testing.T, host string) {
		s := begin(t, host)
		underLimit(s.Box, "-f 0")
		wantAnchor(s, compact(s))
		for range 2 {
			s.Prompt("Carry on.")
			s.Reply("I will.", 0)
		}
		if answer := s.Fire(sandbox.Requesting, ""); answer != "" {
			t.Errorf("two turns later: %s", answer)
		}
	})
}

func TestAResultThatCannotBeSpilledGoesThrough(t *testing.T) {
	t.Parallel()
	s := begin(t, "pi")
	s.Configure("request_limit = 200000")
	large := strings.Repeat("a line of output\n", 20_000)
	if answer := s.Fire(sandbox.Returned, large); !strings.Contains(answer, `"replace"`) {
		t.Fatalf("with room on the disk: %.300s", answer)
	}
	underLimit(s.Box, "-f 100")
	if answer := s.Fire(sandbox.Returned, large); strings.Contains(answer, `"replace"`) {
		t.Errorf("without: %.300s", answer)
	}
	wantLogged(s.Box, "spill")
}

func TestWithoutAHome(t *testing.T) {
	for name, variables := range map[string][]string{"unset": nil, "relative": {"HOME=."}, "relative folders": {"XDG_STATE_HOME=.", "XDG_CACHE_HOME=."}} {
		t.Run(name, func(t *testing.T) {
			// OpenCode's database is found from the home alone.
			forOneHost(t, slices.DeleteFunc(sandbox.Hosts(), func(host string) bool { return host == "opencode" }), func(t *testing.T, host string) {
				s := sandbox.New(t).Session(host)
				s.Env = append(s.Env[1:], variables...)
				work(s)
				wantAnchor(s, compact(s))
				if got := s.Run("status"); got.Code != 1 || !strings.Contains(got.Stderr, "home") {
					t.Errorf("status gave %+v", got)
				}
				if litter := s.Files(s.Project); len(litter) > 0 {
					t.Errorf("wrote %q", litter)
				}
			})
		})
	}
}

func TestALockWhoseHolderHangs(t *testing.T) {
	for name, dir := range map[string]func(*sandbox.Session) string{
		"session": func(s *sandbox.Session) string { return s.Cache },
		"notes":   func(s *sandbox.Session) string { return s.Data },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forOneHost(t, twoHosts(), func(t *testing.T, host string) {
				s := withNotes(t, host)
				locks := s.Files(filepath.Join(dir(s), "locks"))
				if len(locks) == 0 {
					t.Fatal("found no lock to hold")
				}
				for path := range locks {
					lock := flock.New(path)
					s.Check(lock.Lock())
					defer lock.Close()
				}
				s.Compact()
				answer := eventually(s, 3)
				wantAnchor(s, answer)
				wantLogged(s.Box, "lock")
				wantNotes(s)
			})
		})
	}
}

func TestAKillAtEveryWrite(t *testing.T) {
	for _, step := range []sandbox.Moment{sandbox.Compacting, sandbox.Compacted} {
		for _, call := range []string{"write", "pwrite64", "/^rename", "fsync", "unlinkat"} {
			t.Run(string(step)+" "+strings.Trim(call, "/^"), func(t *testing.T) {
				if call != "/^rename" { // which is where a file's new content takes effect
					testenv.BeforeRelease(t)
				}
				t.Parallel()
				kills := 0
				for killedAt(t, step, call, kills+1) && !t.Failed() {
					kills++
				}
				if t.Logf("%d kills", kills); kills == 0 && step == sandbox.Compacting {
					t.Error("nothing was killed")
				}
			})
		}
	}
}

// killedAt kills one hook of a compaction as it makes a system call for the nth time, and reports whether it got that far.
func killedAt(t *testing.T, step sandbox.Moment, call string, nth int) bool {
	t.Helper()
	s := withNotes(t, "claude-code")
	s.Need("strace", "-o", os.DevNull, "sh", "-c", "true")
	s.Prompt("Always use tabs in the Makefile.")
	if step == sandbox.Compacted {
		s.Fire(sandbox.Compacting, "")
		s.Compact()
	}
	trace := filepath.Join(s.Root, "trace")
	s.Wrap = []string{sandbox.Program("strace"), "-f", "-b", "execve", "-o", trace, "-e", "trace=" + call, "-e", fmt.Sprintf("inject=%s:signal=KILL:when=%d", call, nth)}
	killed := s.Exec(strings.NewReader(s.Payload(step, "")), nil, s.Argv("hook", s.Host)...)
	s.Wrap = nil

	answer := killed.Stdout
	switch {
	case step == sandbox.Compacting:
		s.Compact()
		answer = s.Fire(sandbox.Compacted, "")
	case answer == "":
		answer = s.Fire(sandbox.Requesting, "")
	}
	wantAnchor(s, answer)
	wantNotes(s)
	got := figures(s)
	s.Check(os.RemoveAll(s.Cache))
	if summaries(s.Box, "compaction") != 1 || sandbox.JSON(got) != sandbox.JSON(figures(s)) || s.Faults() != "" {
		t.Errorf("%d summaries, figures %v, faults: %s", summaries(s.Box, "compaction"), got, s.Faults())
	}
	if !strings.Contains(durable(s.Box), "Always use tabs") {
		t.Error("the new rule never reached the durable state")
	}
	if t.Failed() {
		t.Logf("killed at call %d:\n%s", nth, s.Read(trace))
	}
	return killed.Code != 0
}

func atOnce(n int, run func(i int)) {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { run(i) })
	}
	group.Wait()
}

// A busy machine may keep a hook from its lock. It may then repeat itself or give up, but must say so in the log.
func TestFiftyHooksAtOnce(t *testing.T) {
	for _, host := range oneOf(t, sandbox.Hosts()) {
		t.Run(host, func(t *testing.T) {
			s := withNotes(t, host)
			s.Configure("window = 200000")
			s.Compact()
			s.Reply("Large already.", 160_000)
			answers := make([]string, 50)
			pinned := func(i int) string { return fmt.Sprintf("never stop worker %d of the pool", i) }
			atOnce(len(answers), func(i int) {
				answers[i] = s.Fire([]sandbox.Moment{sandbox.Prompted, sandbox.Requesting, sandbox.Returned, sandbox.Stopped, sandbox.Calling}[i%5], "pin: "+pinned(i))
			})
			contended := s.Faults() != ""
			all := strings.Join(answers, "\n") + s.Fire(sandbox.Requesting, "")
			if anchors := strings.Count(all, anchorMark); anchors == 0 || anchors > 1 && !contended && !forgets(host) {
				t.Errorf("%d anchors", anchors)
			}
			for i := 0; i < len(answers); i += 5 {
				if !strings.Contains(durable(s.Box), pinned(i)) && (!contended || strings.Contains(answers[i], "Pinned. It")) {
					t.Errorf("lost the pin %q", pinned(i))
				}
			}
			// If the compaction's summary has left nothing new, the level gets only its marker.
			marked := strings.Count(fmt.Sprint(s.Files(filepath.Join(s.Project, "memory"))), "warning level) -->")
			if wantNotes(s); marked > 1 || marked == 0 && !contended {
				t.Errorf("%d summaries of one level", marked)
			}
			got := figures(s)
			if s.Check(os.RemoveAll(s.Cache)); sandbox.JSON(got) != sandbox.JSON(figures(s)) {
				t.Errorf("figures %v, but one read gives %v", got, figures(s))
			}
			t.Log("faults:", strings.Count(s.Faults(), "\n"))
		})
	}
}

func TestTwelveCompressRunsWriteOneSummary(t *testing.T) {
	forOneHost(t, sandbox.Hosts(), func(t *testing.T, host string) {
		s := begin(t, host)
		results := make([]sandbox.Result, 12)
		atOnce(len(results), func(i int) { results[i] = s.Run("compress", "--json", s.ID) })
		written := 0
		for _, result := range results {
			if written += strings.Count(result.Stdout, `"written": true`); result.Code != 0 {
				t.Errorf("got %+v", result)
			}
		}
		if written != 1 || summaries(s.Box, "") != 1 {
			t.Errorf("%d runs wrote, and there are %d summaries", written, summaries(s.Box, ""))
		}
	})
}
