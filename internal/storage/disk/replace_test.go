package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func text(content string) func(io.Writer) error {
	return func(file io.Writer) error {
		_, err := io.WriteString(file, content)
		return err
	}
}

func wantAlone(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if beside, _ := os.ReadDir(filepath.Dir(path)); string(got) != want || len(beside) != 1 {
		t.Errorf("the file holds %q (%v), in a folder of %v", got, err, beside)
	}
}

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	testenv.Check(t, (Writer{Mode: 0o640, Sync: true}).Replace(path, text("one")))
	if info, _ := os.Stat(path); info.Mode() != 0o640 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", info.Mode())
	}
	stop := errors.New("stop")
	failed, refused := Replace(path, func(io.Writer) error { return stop }), Writer{Check: func() error { return stop }}.Replace(path, text("two"))
	if !errors.Is(failed, stop) || !errors.Is(refused, stop) {
		t.Errorf("got %v and %v", failed, refused)
	}
	wantAlone(t, path, "one")
}

func TestAWriterStaysInItsRootAndClearsLeftovers(t *testing.T) {
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	testenv.Check(t, err)
	defer root.Close()
	w := Writer{Root: root, Locked: true}
	testenv.Check(t, errors.Join(root.WriteFile(".ctxkeel.tmp", nil, 0o600), w.Replace("file", text("in"))))
	if w.Replace(filepath.Join("..", "file"), text("out")) == nil {
		t.Error("it wrote outside")
	}
	wantAlone(t, filepath.Join(dir, "file"), "in")
}

// Only Windows refuses the first attempt.
func TestAFileThatIsOpenIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	testenv.Check(t, Replace(path, text("one")))
	reader, err := os.Open(path)
	testenv.Check(t, err)
	defer reader.Close()
	attempts := 0
	closeOnRetry := func() error {
		if attempts++; attempts == 2 {
			return reader.Close()
		}
		return nil
	}
	testenv.Check(t, (Writer{Check: closeOnRetry}).Replace(path, text("two")))
	t.Logf("attempts: %d", attempts)
	wantAlone(t, path, "two")
}

func TestRetryIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := &os.LinkError{Err: syscall.Errno(32)}
		for _, c := range []struct {
			system string
			err    error
			waits  time.Duration
		}{{"windows", busy, 511 * time.Millisecond}, {"windows", fs.ErrNotExist, 0}, {"linux", busy, 0}} {
			began := time.Now()
			if err := retry(c.system, func() error { return c.err }); !errors.Is(err, c.err) || time.Since(began) != c.waits {
				t.Errorf("%+v: got %v after %v", c, err, time.Since(began))
			}
		}
	})
}

func TestACacheFileIsReplacedAndLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	for _, want := range []string{"first", "second"} {
		err := Writer{Cache: true}.Replace(filepath.Join(dir, "file"), func(file io.Writer) error {
			_, err := io.WriteString(file, want)
			return err
		})
		got, _ := os.ReadFile(filepath.Join(dir, "file"))
		if entries, _ := os.ReadDir(dir); err != nil || string(got) != want || len(entries) != 1 {
			t.Errorf("got %q in %d files, %v", got, len(entries), err)
		}
	}
}
