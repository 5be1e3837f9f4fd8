package rig

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// A Rig is one pretend user's machine. Its methods fail the test on any error.
type Rig struct {
	T       testing.TB
	Home    string
	Project string            // the working directory of commands
	Bin     string            // ctxkeel, in a folder with a space in its name; remove it before replacing it
	Env     map[string]string // the whole environment of commands
	Timeout time.Duration     // for one command or wait
}

var made atomic.Int32

// New makes an empty home and project, or skips the test unless CTXKEEL_E2E=1.
func New(t testing.TB) *Rig {
	t.Helper()
	if !enabled() {
		t.Skip("drives a real host; set CTXKEEL_E2E=1 to run it (needs npm)")
	}
	scratch := os.Getenv(envScratch)
	if scratch == "" {
		t.Fatal("TestMain must call rig.Main")
	}
	testenv.DependOnSource(t)

	r := &Rig{T: t, Timeout: 3 * time.Minute}
	scratch, err := filepath.EvalSymlinks(scratch)
	r.must(err)
	// Main removes it. Work that a hook left running would trip t.TempDir.
	root := filepath.Join(scratch, strconv.Itoa(int(made.Add(1))))
	if os.Getenv("CTXKEEL_E2E_KEEP") != "" {
		t.Log("scratch folder:", root)
	}
	r.Home, r.Project = filepath.Join(root, "home"), filepath.Join(root, "project")
	bin, tmp := r.InHome("my tools"), filepath.Join(root, "tmp")
	for _, dir := range []string{bin, tmp, r.Project} {
		r.must(os.MkdirAll(dir, 0o700))
	}
	r.Bin = filepath.Join(bin, "ctxkeel")
	if err := os.Link(filepath.Join(scratch, "ctxkeel"), r.Bin); !os.IsNotExist(err) {
		r.must(err)
	}
	r.Env = map[string]string{
		"HOME":            r.Home,
		"PATH":            bin + string(os.PathListSeparator) + os.Getenv(envPath),
		"TMPDIR":          tmp,
		"XDG_CONFIG_HOME": r.InHome(".config"),
		"XDG_STATE_HOME":  r.InHome(".local/state"),
		"XDG_DATA_HOME":   r.InHome(".local/share"),
		"XDG_CACHE_HOME":  r.InHome(".cache"),
		"LANG":            "C.UTF-8",
		"SHELL":           "/bin/bash",
	}
	return r
}

// For returns the same machine, reporting to a subtest.
func (r *Rig) For(t testing.TB) *Rig {
	sub := *r
	sub.T = t
	return &sub
}

func (r *Rig) must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// InHome is the full path of a file in the home folder.
func (r *Rig) InHome(path string) string { return filepath.Join(r.Home, path) }

// abs takes a relative path to be in the project.
func (r *Rig) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Project, path)
}

// Write makes a file and its folders, and returns its full path. Here and in
// the other methods, a relative path is in the project.
func (r *Rig) Write(path, content string) string {
	r.T.Helper()
	path = r.abs(path)
	r.must(os.MkdirAll(filepath.Dir(path), 0o755))
	r.must(os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Read returns a file's content.
func (r *Rig) Read(path string) string {
	r.T.Helper()
	content, err := os.ReadFile(r.abs(path))
	r.must(err)
	return string(content)
}

// Exists reports whether there is a file or folder at path.
func (r *Rig) Exists(path string) bool {
	_, err := os.Stat(r.abs(path))
	return err == nil
}

// Notes returns the text of the files below any memory folder of ours whose names match pattern.
func (r *Rig) Notes(pattern string) string {
	r.T.Helper()
	var all strings.Builder
	for path, content := range r.Snapshot(r.Project, r.Env["XDG_STATE_HOME"]) {
		_, name, inMemory := strings.Cut(filepath.ToSlash(path), "/memory/")
		if matched, _ := filepath.Match(pattern, name); matched && inMemory {
			all.WriteString(content)
		}
	}
	return all.String()
}

// Configure writes the user's ctxkeel settings.
func (r *Rig) Configure(toml string) {
	r.T.Helper()
	r.Write(filepath.Join(r.Env["XDG_CONFIG_HOME"], "ctxkeel", "config.toml"), toml)
}

// Await returns once done is true, and fails the test if that takes too long.
func (r *Rig) Await(what string, done func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(r.Timeout); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.T.Fatalf("waited %v for %s", r.Timeout, what)
		}
	}
}

// A Snapshot maps the full paths of files to their content.
type Snapshot map[string]string

// Snapshot records the given files, and every file below the given folders.
// A path that does not exist adds nothing.
func (r *Rig) Snapshot(paths ...string) Snapshot {
	r.T.Helper()
	files := Snapshot{}
	for _, root := range paths {
		r.must(filepath.WalkDir(r.abs(root), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case os.IsNotExist(err):
				return nil
			case err != nil:
			case entry.Type() == fs.ModeSymlink:
				files[path], err = os.Readlink(path)
			case entry.Type().IsRegular():
				files[path] = r.Read(path)
			}
			return err
		}))
	}
	return files
}

// Diff describes what changed since s (-before +after), or is empty.
func (s Snapshot) Diff(after Snapshot) string { return cmp.Diff(s, after) }
