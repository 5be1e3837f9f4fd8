package backup

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/redact/redacttest"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

type checkout struct {
	*testing.T
	dir string
}

// newCheckout has no commits, and its user has no identity.
func newCheckout(t *testing.T) checkout {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name != "PATH" && name != "" && !strings.EqualFold(name, "SystemRoot") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	c := checkout{t, t.TempDir()}
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(c.dir))
	c.git("init", "-q", "-b", "main")
	return c
}

func (c checkout) git(args ...string) string {
	c.Helper()
	out, err := exec.Command("git", append([]string{"-C", c.dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
	if err != nil {
		c.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

func (c checkout) expect(want string, args ...string) {
	c.Helper()
	if got := c.git(args...); got != want {
		c.Errorf("git %v = %q, want %q", args, got, want)
	}
}

func (c checkout) write(name, text string) string {
	c.Helper()
	path := filepath.Join(c.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		c.Fatal(err)
	}
	return path
}

func (c checkout) commit(want bool, files ...string) {
	c.Helper()
	if committed, err := Commit(c.Context(), c.dir, files, "Save"); committed != want || err != nil {
		c.Fatalf("Commit = %v, %v; want %v", committed, err, want)
	}
}

func TestCommitsOnlyOurFiles(t *testing.T) {
	c := newCheckout(t)
	c.write("work.go", "staged")
	c.git("add", "work.go")
	c.write("work.go", "unstaged")
	c.write("memory/theirs.md", "x")
	c.write(".gitignore", "private/\n")
	files := []string{c.write("memory/[a] 日*.md", "1"), c.write("SESSION_STATE.md", "1"), c.write("private/SESSION_STATE.md", "1"), "absent.md"}
	t.Setenv("GIT_INDEX_FILE", filepath.Join(t.TempDir(), "other"))
	c.commit(true, files...)
	os.Unsetenv("GIT_INDEX_FILE")
	c.commit(false, files...)
	c.expect("SESSION_STATE.md\x00memory/[a] 日*.md\x00", "ls-tree", "-rz", "--name-only", "HEAD")
	c.expect("ctxkeel Save", "log", "--format=%an %s")

	c.git("config", "user.name", "Ana")
	c.git("config", "commit.gpgSign", "true")
	os.Remove(files[0])
	c.commit(true, files...)
	c.expect("Ana", "log", "-1", "--format=%an")
	c.expect("SESSION_STATE.md", "ls-tree", "-r", "--name-only", "HEAD")
	c.expect("AM work.go\n?? .gitignore\n?? memory/", "status", "--porcelain")
	c.expect("staged", "show", ":work.go")
}

func TestWorkspaceWithinARepository(t *testing.T) {
	c := newCheckout(t)
	outside := c.write("top.md", "x")
	inner := checkout{t, filepath.Join(c.dir, "app")}
	inner.commit(true, inner.write("memory/a.md", "1"))
	c.expect("app/memory/a.md", "ls-tree", "-r", "--name-only", "HEAD")
	if committed, err := Commit(t.Context(), inner.dir, []string{outside}, "m"); committed || err == nil {
		t.Errorf("a file outside: %v, %v", committed, err)
	}
}

func TestUnsafeFilesAreLeftOut(t *testing.T) {
	c := newCheckout(t)
	c.write("half.md", "staged")
	c.git("add", "half.md")
	unsafe := []string{c.write("half.md", "later")}
	for _, secret := range redacttest.Secrets() {
		unsafe = append(unsafe, c.write("memory/"+strings.ReplaceAll(secret.Name, "/", "-")+".md", secret.Line))
	}
	committed, err := Commit(t.Context(), c.dir, append(unsafe, c.write("fine.md", "fine")), "m")
	if !committed || !errors.Is(err, ErrSecret) {
		t.Fatalf("Commit = %v, %v", committed, err)
	}
	for _, file := range unsafe {
		if !strings.Contains(err.Error(), filepath.Base(file)) {
			t.Errorf("%s is not named", file)
		}
	}
	c.expect("staged", "show", ":half.md")
	c.expect("blob\nblob\ncommit\ntree", "-c", `alias.kinds=!git cat-file --batch-all-objects '--batch-check=%(objecttype)' | sort`, "kinds")
}

func TestWaitsItsTurn(t *testing.T) {
	c := newCheckout(t)
	c.commit(true, c.write("a.md", "1"))
	files := []string{c.write("a.md", "2")}
	busy := func(why string) {
		if committed, err := Commit(t.Context(), c.dir, files, "m"); committed || !errors.Is(err, ErrBusy) {
			t.Errorf("%s: %v, %v", why, committed, err)
		}
	}
	for _, sign := range []string{"MERGE_HEAD", "rebase-merge", "index.lock", "refs/heads/main.lock"} {
		path := c.write(".git/"+sign, "")
		busy(sign)
		os.Remove(path)
		c.expect(" M a.md", "status", "--porcelain")
	}
	c.commit(true, c.write("a.md", "3"))
	c.git("checkout", "-q", "--detach")
	busy("detached")
	if _, err := Commit(t.Context(), t.TempDir(), files, "m"); !errors.Is(err, ErrNoRepository) {
		t.Errorf("no repository: %v", err)
	}
}

func TestRunsNothingOfTheRepository(t *testing.T) {
	c := newCheckout(t)
	remote := checkout{t, t.TempDir()}
	remote.git("init", "-q", "--bare")
	c.git("remote", "add", "origin", remote.dir)
	ran := filepath.ToSlash(filepath.Join(t.TempDir(), "ran"))
	script := "#!/bin/sh\necho $0 >> '" + ran + "'\n"
	for _, hook := range []string{"pre-commit", "post-commit", "reference-transaction", "post-index-change", "pre-push"} {
		c.write(".git/hooks/"+hook, script)
	}
	c.write(".gitattributes", "locked.md filter=crypt\n")
	c.git("config", "filter.crypt.clean", c.write("filter", script))
	c.git("config", "core.fsmonitor", c.write("monitor", script))

	committed, err := Commit(t.Context(), c.dir, []string{c.write("a.md", "1"), c.write("locked.md", "1")}, "m")
	if !committed || !says(err, "left out locked.md: it needs a git filter") {
		t.Errorf("Commit = %v, %v", committed, err)
	}
	if err := Push(t.Context(), c.dir); err != nil {
		t.Error(err)
	}
	if log, err := os.ReadFile(ran); err == nil {
		t.Errorf("ran:\n%s", log)
	}
	remote.expect("a.md", "ls-tree", "--name-only", "main")
}

func TestPushNeverForces(t *testing.T) {
	c := newCheckout(t)
	c.commit(true, c.write("a.md", "1"))
	if err := Push(t.Context(), c.dir); !errors.Is(err, errNoRemote) {
		t.Errorf("no remote: %v", err)
	}
	remote := checkout{t, t.TempDir()}
	remote.git("init", "-q", "--bare")
	c.git("remote", "add", "--mirror=push", "vault", remote.dir)
	c.git("config", "remote.vault.push", "+refs/heads/*:refs/heads/*")
	c.git("branch", "unfinished")
	testenv.Check(t, Push(t.Context(), c.dir))
	pushed := c.git("rev-parse", "HEAD") + " refs/heads/main"
	c.git("commit", "-q", "--amend", "-m", "rewritten")
	if err := Push(t.Context(), c.dir); !says(err, "rejected") {
		t.Errorf("diverged: %v", err)
	}
	remote.expect(pushed, "show-ref")
}

func TestPushNeverPrompts(t *testing.T) {
	c := newCheckout(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	c.commit(true, c.write("a.md", "1"))
	c.git("remote", "add", "origin", server.URL)
	c.git("config", "core.askPass", c.write("ask", "#!/bin/sh\necho answer\n"))
	if err := Push(t.Context(), c.dir); !says(err, "terminal prompts disabled") {
		t.Errorf("Push = %v", err)
	}
}

func TestPushSendsLargeFilesFirst(t *testing.T) {
	c := newCheckout(t)
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	remote := checkout{t, t.TempDir()}
	remote.git("init", "-q", "--bare", "-b", "main")
	c.git("remote", "add", "origin", "file://"+filepath.ToSlash(remote.dir))
	c.git("lfs", "install")
	c.git("lfs", "track", "*.psd")
	c.write("logo.psd", "layers")
	c.git("add", ".")
	c.git("commit", "-q", "-m", "Add the logo")
	c.commit(true, c.write("memory/a.md", "a"))
	testenv.Check(t, Push(t.Context(), c.dir))
	clone := checkout{t, t.TempDir()}
	clone.git("clone", "-q", "file://"+filepath.ToSlash(remote.dir), ".")
	if got, _ := os.ReadFile(filepath.Join(clone.dir, "logo.psd")); string(got) != "layers" {
		t.Errorf("a clone has %q", got)
	}
}
