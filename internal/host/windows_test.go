package host

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// The lines written on Windows run here in real PowerShell and bash, with a script in the binary's place.
func TestWindowsLines(t *testing.T) {
	pwsh, err := exec.LookPath("pwsh")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs PowerShell (pwsh) beside a POSIX shell")
	}
	place := func(folder, ending string) string {
		path := filepath.Join(t.TempDir(), folder, "ctxkeel.exe")
		script := []byte("#!/bin/sh\nprintf '%s|' \"$@\"; /bin/cat; exit " + ending + "\n")
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, script, 0o700),
			os.Symlink(path, strings.TrimSuffix(path, ".exe"))); err != nil {
			t.Fatal(err)
		}
		return path
	}
	const awkward, payload = "Program Files (x86)/O'Brien’s $HOME & `é` [1];#", `{"prompt":"naïve 💓"}`
	crashes, works, gone := place(awkward, "2"), place(awkward, "0"), filepath.Join(t.TempDir(), "ctxkeel.exe")
	inPowerShell, inBash := []string{pwsh, "-NoProfile", "-NonInteractive", "-Command"}, []string{"bash", "-c"}
	const geminiAdds = "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }"
	for name, c := range map[string]struct {
		shell            []string
		line, path, want string
		code             int
	}{
		"a crash blocks nothing":     {inPowerShell, powerShellHook(crashes, "gemini-cli") + geminiAdds, "", "hook|gemini-cli|", 0},
		"a moved binary is found":    {inPowerShell, powerShellHook(gone, "codex"), filepath.Dir(works), "hook|codex|", 0},
		"a missing binary is told":   {inPowerShell, powerShellHook(gone, "codex"), "", "", 1},
		"Claude Code in PowerShell":  {inPowerShell, eitherShellHook(crashes, "claude-code"), "", "hook|claude-code|", 0},
		"Claude Code in Git Bash":    {inBash, eitherShellHook(crashes, "claude-code"), "", "hook|claude-code|", 0},
		"a status line in Git Bash":  {inBash, eitherShell(works, "statusline"), "", "statusline|", 0},
		"and the same in PowerShell": {inPowerShell, eitherShell(works, "statusline"), "", "statusline|", 0},
	} {
		cmd := exec.Command(c.shell[0], append(c.shell[1:], c.line)...)
		var stderr strings.Builder
		cmd.Stdin, cmd.Stderr = strings.NewReader(payload), &stderr
		cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + c.path + ":/usr/bin:/bin", "LANG=C.UTF-8", "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
			"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"}
		out, _ := cmd.Output()
		if c.want != "" {
			c.want += payload
		}
		if string(out) != c.want || cmd.ProcessState.ExitCode() != c.code {
			t.Errorf("%s: %s\nexited with %d, and printed %q\n%s", name, c.line, cmd.ProcessState.ExitCode(), out, &stderr)
		}
	}
}

func TestWindowsLinesAreKnownAsOurs(t *testing.T) {
	const exe = `C:\Program Files\ctxkeel.exe`
	for _, line := range []string{powerShellHook(exe, "codex"), eitherShellHook(exe, "codex"), `"C:/bin/ctxkeel.exe" hook codex`} {
		if !IsCommand(line, "hook", "codex") {
			t.Errorf("%s would outlast uninstall", line)
		}
	}
}
