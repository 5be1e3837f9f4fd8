package host

import (
	"runtime"
	"strings"
)

// HookCommand gives the shell line by which a host runs its hooks. Go exits with 2
// when it runs out of memory or threads, even before main, and 2 blocks the host.
// So the line succeeds whatever happens, but for a missing binary, when it exits with 1.
func HookCommand(exe, hostName string) string {
	if runtime.GOOS == "windows" {
		return eitherShellHook(exe, hostName)
	}
	return locate(exe) + `"$ctxkeel" hook ` + hostName + ` || [ $? != 127 ]`
}

func locate(exe string) string {
	return "ctxkeel=" + Quote(exe) + `; [ -x "$ctxkeel" ] || ctxkeel=ctxkeel; `
}

// Command gives the shell line by which a host runs ctxkeel with plain-word args.
// Except on Windows it falls back on PATH, so that it outlives a move of the binary.
func Command(exe string, args ...string) string {
	if runtime.GOOS == "windows" {
		return eitherShell(exe, args...)
	}
	return locate(exe) + `exec "$ctxkeel" ` + strings.Join(args, " ")
}

// IsCommand reports whether a shell line runs ctxkeel with args first, from any path.
func IsCommand(line string, args ...string) bool {
	rest := strings.Join(args, " ")
	for _, program := range []string{"ctxkeel ", `ctxkeel" `, "ctxkeel' ", "ctxkeel.exe ", `ctxkeel.exe" `} {
		if strings.Contains(line, program+rest) {
			return true
		}
	}
	return false
}

// Quote makes s one word of a POSIX shell command.
func Quote(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// InFolder makes a shell command run in dir, unless that is empty.
func InFolder(dir, command string) string {
	if dir == "" {
		return command
	}
	return "cd " + Quote(dir) + " && " + command
}
