package crontab

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestSchedule(t *testing.T) {
	for every, want := range map[time.Duration]string{
		0: "*/1 * * * *", 30 * time.Minute: "*/30 * * * *", 45 * time.Minute: "*/30 * * * *", 7 * time.Minute: "*/6 * * * *",
		90 * time.Minute: "0 */1 * * *", 2 * time.Hour: "0 */2 * * *", 5 * time.Hour: "0 */4 * * *", 72 * time.Hour: "0 0 * * *",
	} {
		if line, err := (Job{Every: every, Command: []string{"true"}}).Line(); err != nil || !strings.HasPrefix(line, want+" true ") {
			t.Errorf("every %v: %q, %v; want %s", every, line, err, want)
		}
	}
}

// TestQuoting reads the line as crontab(5) says, and gives it to a real shell.
func TestQuoting(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs a POSIX shell")
	}
	for _, word := range []string{"/plain", "/my tools/100%", `it's "$HOME" # ; &`, `back\%slash\\`, "`date`"} {
		line, err := Job{Every: time.Hour, Env: []string{"PLACE=" + word}, Command: []string{"sh", "-c", `printf '%s|%s' "$PLACE" "$0" >&2`, word}}.Line()
		testenv.Check(t, err)
		command := strings.SplitN(line, " ", 6)[5]
		if strings.Count(command, "%") != strings.Count(command, `\%`) || strings.Contains(command, `\\`) {
			t.Errorf("cron would cut or change %s", command)
		}
		out, err := exec.Command("sh", "-c", strings.ReplaceAll(command, `\%`, "%")).CombinedOutput()
		if err != nil || string(out) != word+"|"+word {
			t.Errorf("%s printed %q, %v", command, out, err)
		}
	}
	if line, err := (Job{Command: []string{"/a\n* * * * * b"}}).Line(); err == nil {
		t.Errorf("a line break gave %q", line)
	}
}

func TestSearchPath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no cron")
	}
	brew := t.TempDir()
	if got, want := SearchPath(":.:bin:"+brew+":/gone:/bin:"+brew), brew+":/bin:/usr/bin"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	dirs := []string{brew}
	for range 100 {
		dirs = append(dirs, t.TempDir())
	}
	long := strings.Join(dirs, ":")
	got := SearchPath(long)
	if _, err := (Job{Env: []string{"PATH=" + got}}).Line(); err != nil || !strings.HasPrefix(got, brew+":") || !strings.HasSuffix(got, ":/usr/bin:/bin") {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := (Job{Env: []string{"PATH=" + long}}).Line(); err == nil {
		t.Error("a line too long for cron was accepted")
	}
}

func FuzzPut(f *testing.F) {
	for _, seed := range []string{"", "MAILTO=me\r\n\n\t# note \xff\n", "@daily backup", "a\nold" + mark + "\nb\nolder" + mark} {
		f.Add(seed)
	}
	const line = "0 0 * * * new" + mark
	f.Fuzz(func(t *testing.T, table string) {
		theirs, ours := Put(table, "")
		if len(ours) == 0 && theirs != table {
			t.Errorf("removing nothing gave %q", theirs)
		}
		added, _ := Put(table, line)
		if again, earlier := Put(added, line); again != added || len(earlier) != 1 {
			t.Errorf("adding twice gave %q, with %d entries", again, len(earlier))
		}
		if removed, _ := Put(added, ""); removed != theirs && removed != theirs+"\n" {
			t.Errorf("their lines were %q, and are %q", theirs, removed)
		}
	})
}
