package openclaw

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

const (
	version       = "2026.9.6"
	discordPlugin = "@openclaw/discord@" + version
)

// Package is the version under test, for [rig.Main].
const Package = "openclaw@" + version

// codexPlugin lists the host's plugin for the Codex runtime, and then all that it needs.
func codexPlugin() []string {
	const codex = "@openai/codex@0.154.0"
	return []string{
		"@openclaw/codex@2026.9.5", codex, codex + "-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1),
		"semver@7.8.5", "smol-toml@1.8.0", "typebox@1.3.30", "ws@8.21.3", "zod@4.5.4",
	}
}

func archiveOf(pkg string) string {
	dir := rig.PackageDir(pkg)
	return filepath.Join(dir, filepath.Base(dir)+".tgz")
}

// FetchPlugins downloads the host's plugins, once. Call it before [rig.Main] takes the network away.
func FetchPlugins(withRuntimes bool) error {
	packages := []string{discordPlugin}
	if withRuntimes {
		packages = append(packages, codexPlugin()...)
	}
	for _, pkg := range packages {
		archive := archiveOf(pkg)
		if _, err := os.Stat(archive); err == nil {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(archive), 0o755); err != nil {
			return err
		}
		if out, err := exec.Command("npm", "pack", pkg, "--pack-destination", filepath.Dir(archive)).CombinedOutput(); err != nil {
			return fmt.Errorf("npm pack %s: %w\n%s", pkg, err, out)
		}
	}
	return nil
}

// installPlugin has the host install the first of the packages by name, which is the
// only way that it will run it. The downloads are served from loopback.
func installPlugin(r *rig.Rig, packages []string) {
	r.T.Helper()
	mux := http.NewServeMux()
	mirror := httptest.NewServer(mux)
	r.T.Cleanup(mirror.Close) // the gateway looks for a newer version as it starts
	listings := map[string]object{}
	for _, pkg := range packages {
		archive := archiveOf(pkg)
		var manifest object
		if err := json.Unmarshal([]byte(r.Must("tar", "-xzOf", archive, "package/package.json")), &manifest); err != nil {
			r.T.Fatal(err)
		}
		digest, download := sha512.Sum512([]byte(r.Read(archive))), "/-/"+filepath.Base(archive)
		manifest["dist"] = object{"tarball": mirror.URL + download, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}
		mux.HandleFunc(download, func(w http.ResponseWriter, in *http.Request) { http.ServeFile(w, in, archive) })
		name, number := fmt.Sprint(manifest["name"]), fmt.Sprint(manifest["version"])
		if listings[name] == nil {
			listings[name] = object{"name": name, "dist-tags": object{"latest": number}, "versions": object{}}
		}
		listings[name]["versions"].(object)[number] = manifest
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, in *http.Request) {
		if listing, ok := listings[in.URL.Path[1:]]; ok {
			mock.WriteJSON(w, http.StatusOK, listing)
		} else {
			http.NotFound(w, in)
		}
	})
	r.Write(r.InHome(".npmrc"), "registry="+mirror.URL+"\n")
	r.Must("openclaw", "plugins", "install", "npm:"+packages[0], "--accept-capabilities")
}
