// Package launchd runs a scheduled job on macOS. There, cron is kept out of the user's
// folders and skips what falls due while the machine sleeps.
package launchd

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/install/crontab"
)

const label = "io.github.ctxkeel.watch"

// Present reports whether this system has launchd.
func Present() bool {
	_, err := exec.LookPath("launchctl")
	return err == nil
}

// Path is where the job's file belongs. launchd loads it from there at each login.
func Path(home string) string { return filepath.Join(home, "Library", "LaunchAgents", label+".plist") }

// Plist is the job's file.
func Plist(job crontab.Job) []byte {
	var out bytes.Buffer
	element := func(name, text string) {
		out.WriteString("\t\t<" + name + ">")
		_ = xml.EscapeText(&out, []byte(text)) // a buffer takes all
		out.WriteString("</" + name + ">\n")
	}
	fmt.Fprintf(&out, `%s<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>StartInterval</key><integer>%d</integer>
	<key>ProcessType</key><string>Background</string>
	<key>AbandonProcessGroup</key><true/>
	<key>ProgramArguments</key>
	<array>
`, xml.Header, label, job.Minutes()*60)
	for _, word := range job.Command {
		element("string", word)
	}
	out.WriteString("\t</array>\n\t<key>EnvironmentVariables</key>\n\t<dict>\n")
	for _, pair := range job.Env {
		name, value, _ := strings.Cut(pair, "=")
		element("key", name)
		element("string", value)
	}
	out.WriteString("\t</dict>\n</dict>\n</plist>\n")
	return out.Bytes()
}

func domain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

// Loaded reports whether launchd runs the job.
func Loaded(ctx context.Context) bool { return run(ctx, "print", domain()+"/"+label) == nil }

// Unload stops the job, if it is loaded.
func Unload(ctx context.Context) error {
	if !Loaded(ctx) {
		return nil
	}
	return run(ctx, "bootout", domain()+"/"+label)
}

// Load starts the job from its file, in place of an earlier form.
func Load(ctx context.Context, path string) error {
	if err := Unload(ctx); err != nil {
		return err
	}
	return run(ctx, "bootstrap", domain(), path)
}

func run(ctx context.Context, args ...string) error {
	if out, err := exec.CommandContext(ctx, "launchctl", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("launchctl %s: %w: %s", args[0], err, bytes.TrimSpace(out))
	}
	return nil
}
