package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// PackageDir is the npm prefix that [Main] installs name@version into. The
// package itself is in node_modules below it.
func PackageDir(pkg string) string {
	hosts := os.Getenv("CTXKEEL_E2E_HOSTS")
	if hosts == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			cache = os.TempDir()
		}
		hosts = filepath.Join(cache, "ctxkeel-e2e")
	}
	return filepath.Join(hosts, strings.NewReplacer("/", "-", "@", "-").Replace(strings.TrimPrefix(pkg, "@")))
}

// Prefer puts the programs of a package that [Main] installed first on the PATH.
func (r *Rig) Prefer(pkg string) {
	r.Env["PATH"] = programs(pkg) + string(os.PathListSeparator) + r.Env["PATH"]
}

func programs(pkg string) string { return filepath.Join(PackageDir(pkg), "node_modules", ".bin") }

// installAll returns a PATH that finds the packages' programs, Node and the
// system's tools. Node's own folder stays out, as the user's agents live there.
func installAll(scratch string, packages []string) (string, error) {
	var path []string
	for _, pkg := range packages {
		if err := install(pkg); err != nil {
			return "", fmt.Errorf("install %s: %w", pkg, err)
		}
		path = append(path, programs(pkg))
	}
	tools := filepath.Join(scratch, "tools")
	if err := os.Mkdir(tools, 0o755); err != nil {
		return "", err
	}
	for _, name := range []string{"node", "npm", "git", "tmux"} {
		if found, err := exec.LookPath(name); err == nil {
			if err := os.Symlink(found, filepath.Join(tools, name)); err != nil {
				return "", err
			}
		}
	}
	return strings.Join(append(path, tools, "/usr/bin", "/bin"), string(os.PathListSeparator)), nil
}

func install(pkg string) error {
	dir := PackageDir(pkg)
	home := filepath.Join(dir, "home")
	if err := os.MkdirAll(home, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	done := filepath.Join(dir, "installed")
	if _, err := os.Stat(done); err == nil {
		return nil
	}

	// Install scripts get a home of their own, while npm keeps the user's registry and cache.
	args := []string{"install", "--prefix", dir, "--no-audit", "--no-fund", "--save-exact", pkg}
	for _, key := range []string{"userconfig", "cache"} {
		value, err := exec.Command("npm", "config", "get", key).Output()
		if err != nil {
			return fmt.Errorf("run npm: %w", err)
		}
		args = append(args, "--"+key, strings.TrimSpace(string(value)))
	}
	cmd := exec.Command("npm", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+home)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return os.WriteFile(done, nil, 0o644)
}
