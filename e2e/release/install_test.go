package release_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

const version = "0.98.7"

// build runs a tool of the developer's, with their Go caches.
func build(t *testing.T, dir string, command ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "env", command...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", command, err, out)
	}
}

// clone gives a new clone of the repository, tagged as a release.
func clone(t *testing.T, r *rig.Rig) string {
	t.Helper()
	dir := filepath.Join(r.Env["TMPDIR"], "clone")
	r.Must("git", "clone", "--quiet", "--depth=1", "--no-tags", "file://"+testenv.Root(t), dir)
	r.Must("git", "-C", dir, "tag", "v"+version)
	return dir
}

// buildDeb runs the release's own settings, narrowed to this system.
func buildDeb(t *testing.T, r *rig.Rig, source string) (deb string) {
	t.Helper()
	var settings map[string]any
	testenv.Check(t, yaml.Unmarshal([]byte(r.Read(filepath.Join(source, ".goreleaser.yaml"))), &settings))
	target := settings["builds"].([]any)[0].(map[string]any)
	target["goos"], target["goarch"] = []string{"linux"}, []string{runtime.GOARCH}
	settings["dist"] = filepath.Join(r.Env["TMPDIR"], "dist")
	narrowed, err := yaml.Marshal(settings)
	testenv.Check(t, err)
	build(t, source, "goreleaser", "release", "--skip=publish,announce", "--config", r.Write(filepath.Join(r.Env["TMPDIR"], "goreleaser.yaml"), string(narrowed)))
	return filepath.Join(r.Env["TMPDIR"], "dist", "ctxkeel_"+version+"_linux_"+runtime.GOARCH+".deb")
}

func TestDeb(t *testing.T) {
	testenv.BeforeRelease(t)
	r := newRig(t)
	for _, program := range []string{"goreleaser", "dpkg-deb"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s on PATH", program)
		}
	}
	source := clone(t, r)
	deb := buildDeb(t, r, source)
	r.Must("rm", "-rf", source)
	if sum := fmt.Sprintf("%x  %s", sha256.Sum256([]byte(r.Read(deb))), filepath.Base(deb)); !strings.Contains(r.Read(filepath.Join(filepath.Dir(deb), "checksums.txt")), sum) {
		t.Errorf("checksums.txt lacks %s", sum)
	}
	archive := r.Must("tar", "-tzf", strings.TrimSuffix(deb, ".deb")+".tar.gz")
	for _, file := range []string{"ctxkeel", "LICENSE", "man/ctxkeel.1.gz", "completions/ctxkeel.ps1"} {
		if !strings.Contains("\n"+archive, "\n"+file+"\n") {
			t.Errorf("the archive lacks %s:\n%s", file, archive)
		}
	}

	usr := filepath.Join(r.Env["TMPDIR"], "a root", "usr")
	r.Must("dpkg-deb", "-x", deb, filepath.Dir(usr))
	adopt(r, filepath.Join(usr, "bin"))
	for file, want := range map[string]string{
		"man/man1/ctxkeel-init.1.gz":             "--cron",
		"man/man1/session-state.1.gz":            "ctxkeel-state-show",
		"bash-completion/completions/ctxkeel":    "__start_ctxkeel",
		"zsh/vendor-completions/_ctxkeel":        "#compdef ctxkeel",
		"fish/vendor_completions.d/ctxkeel.fish": "complete -c ctxkeel",
	} {
		if text := r.Must("gzip", "-cdf", filepath.Join(usr, "share", file)); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q", file, want)
		}
	}
	if strings.Contains(r.Read(r.Bin), "md2man") {
		t.Error("the binary links the man page generator")
	}
	serve(t, r)
	r.Must("session-state", "set", "task", "Ship the deb")
	if shown := r.Must("session-state", "show"); !strings.Contains(shown, "Ship the deb") {
		t.Errorf("session-state shows:\n%s", shown)
	}
}

func TestGoInstall(t *testing.T) {
	testenv.BeforeRelease(t)
	r := newRig(t)
	source, bin := clone(t, r), filepath.Join(r.Env["TMPDIR"], "go bin")
	// That is the default, which a developer may have changed.
	build(t, source, "GOBIN="+bin, "go", "install", "-buildvcs=auto", "./cmd/ctxkeel")
	r.Must("rm", "-rf", source)
	adopt(r, bin)
	serve(t, r)
}

// serve takes an installed ctxkeel from init, through a compaction, to uninstall.
func serve(t *testing.T, r *rig.Rig) {
	t.Helper()
	if got := r.Must("ctxkeel", "--version"); got != "ctxkeel version "+version+"\n" {
		t.Errorf("--version gives %q", got)
	}
	r.Ctxkeel("init", "--yes")
	r.Ctxkeel("doctor")
	r.Ctxkeel("uninstall", "--yes")
	if left := r.Snapshot(r.Home, r.Project); len(left) > 0 {
		t.Errorf("left in an empty home:\n%s", rig.Snapshot{}.Diff(left))
	}

	h := claude.New(r)
	own := []string{r.InHome(".claude/settings.json"), r.InHome(".claude/skills"), r.Project}
	before := r.Snapshot(own...)
	r.Ctxkeel("init", "--yes")
	tell(h)
	wantAnchor(t, h)
	h.Close()
	wantHealthy(r, "init")

	r.Ctxkeel("uninstall", "--yes")
	if diff := before.Diff(r.Snapshot(own...)); diff != "" {
		t.Errorf("(-before init +after uninstall):\n%s", diff)
	}
	// The host has written to this file meanwhile.
	if strings.Contains(r.Read(r.InHome(".claude.json")), r.Bin) {
		t.Error("the MCP server is still registered")
	}
	if doctor := r.Run(r.Bin, "doctor"); doctor.Code != 1 {
		t.Errorf("doctor, after uninstall: %+v", doctor)
	}
}

func TestHooksSurviveAMove(t *testing.T) {
	r := newRig(t)
	h, elsewhere := claude.New(r), r.InHome("Ann's 100% $new tools")
	r.Env["PATH"] += string(os.PathListSeparator) + elsewhere
	h.Install()
	tell(h)
	r.Must("mv", filepath.Dir(r.Bin), elsewhere)
	r.Bin = filepath.Join(elsewhere, "ctxkeel")
	wantAnchor(t, h)
	if report := r.Ctxkeel("doctor"); !strings.Contains(report, "is gone") {
		t.Errorf("doctor does not mention the move:\n%s", report)
	}

	// Once init has run again, the hooks need no PATH.
	h.Close()
	h.Install()
	r.Env["PATH"] = strings.TrimSuffix(r.Env["PATH"], string(os.PathListSeparator)+elsewhere)
	h.Resume(h.Session)
	wantAnchor(t, h)
	wantHealthy(r, "init")
}

// A package manager such as Homebrew keeps each version in a folder of its own, behind a link on PATH.
func TestHooksSurviveAnUpgrade(t *testing.T) {
	r := newRig(t)
	h, old, upgraded := claude.New(r), r.InHome("cellar/1.0"), r.InHome("cellar/1.1")
	r.Must("mkdir", "-p", old)
	r.Must("mv", r.Bin, old)
	r.Must("ln", "-s", filepath.Join(old, "ctxkeel"), r.Bin)
	h.Install()
	tell(h)
	r.Must("mv", old, upgraded)
	r.Must("ln", "-sf", filepath.Join(upgraded, "ctxkeel"), r.Bin)
	wantAnchor(t, h)
	h.Close()
	if out := r.Ctxkeel("init", "--yes"); !strings.Contains(out, "Already set up") {
		t.Errorf("the settings named the old version:\n%s", out)
	}
}
