package host

import (
	"runtime"
	"strings"
)

// PowerShellHookCommand is [HookCommand] for a host that runs hooks in PowerShell on Windows.
func PowerShellHookCommand(exe, hostName string) string {
	if runtime.GOOS == "windows" {
		return powerShellHook(exe, hostName)
	}
	return HookCommand(exe, hostName)
}

// singleQuotes all end a quoted text in PowerShell.
const singleQuotes = "'‘’‚‛"

// powerShellHook has no double quote, which would not survive every way of starting PowerShell.
func powerShellHook(exe, hostName string) string {
	var quoted strings.Builder
	for _, r := range exe {
		if quoted.WriteRune(r); strings.ContainsRune(singleQuotes, r) {
			quoted.WriteRune(r)
		}
	}
	return `$ctxkeel = '` + quoted.String() + `'; if (-not (Test-Path -LiteralPath $ctxkeel)) { $ctxkeel = 'ctxkeel' }; ` +
		`& $ctxkeel hook ` + hostName + `; exit [int]($null -eq $LASTEXITCODE)`
}

// eitherShell gives a line that both Git Bash and PowerShell run. PowerShell takes a
// word that starts with a quote for a text, so only the characters that need it are quoted.
func eitherShell(exe string, args ...string) string {
	var line strings.Builder
	quoting := false
	for _, r := range strings.ReplaceAll(exe, `\`, "/") {
		isQuote := strings.ContainsRune(singleQuotes, r)
		if needs := !isQuote && Quote(string(r)) != string(r); needs != quoting {
			line.WriteByte('\'')
			quoting = needs
		}
		if isQuote {
			line.WriteString(`"` + string(r) + `"`)
		} else {
			line.WriteRune(r)
		}
	}
	if quoting {
		line.WriteByte('\'')
	}
	return line.String() + " " + strings.Join(args, " ")
}

func eitherShellHook(exe, hostName string) string {
	return eitherShell(exe, "hook", hostName) + "; exit 0"
}
