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

func pluginArchive() string {
	return filepath.Join(rig.PackageDir(discordPlugin), "openclaw-discord-"+version+".tgz")
}

// FetchDiscordPlugin downloads the host's Discord plugin, once. Call it before
// [rig.Main] takes the network away.
func FetchDiscordPlugin() error {
	archive := pluginArchive()
	if _, err := os.Stat(archive); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(archive), 0o755); err != nil {
		return err
	}
	if out, err := exec.Command("npm", "pack", discordPlugin, "--pack-destination", filepath.Dir(archive)).CombinedOutput(); err != nil {
		return fmt.Errorf("npm pack %s: %w\n%s", discordPlugin, err, out)
	}
	return nil
}

// installDiscordPlugin has the host install the plugin by name, which is the only
// way that it will run it. The download is served from loopback.
func installDiscordPlugin(r *rig.Rig) {
	r.T.Helper()
	var manifest object
	if err := json.Unmarshal([]byte(r.Must("tar", "-xzOf", pluginArchive(), "package/package.json")), &manifest); err != nil {
		r.T.Fatal(err)
	}
	digest := sha512.Sum512([]byte(r.Read(pluginArchive())))
	mirror := httptest.NewUnstartedServer(nil)
	url := "http://" + mirror.Listener.Addr().String()
	manifest["dist"] = object{"tarball": url + "/plugin.tgz", "integrity": "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}
	mirror.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		switch strings.ToLower(in.URL.Path) {
		case "/plugin.tgz":
			http.ServeFile(w, in, pluginArchive())
		case "/@openclaw/discord":
			mock.WriteJSON(w, http.StatusOK, object{"name": manifest["name"], "dist-tags": object{"latest": version}, "versions": object{version: manifest}})
		default:
			http.NotFound(w, in)
		}
	})
	mirror.Start()
	defer mirror.Close()
	r.Write(r.InHome(".npmrc"), "registry="+url+"\n")
	r.Must("openclaw", "plugins", "install", "npm:"+discordPlugin, "--accept-capabilities")
}
