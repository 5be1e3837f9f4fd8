// Ctxkeel protects long AI-agent sessions.
package main

import (
	"os"

	"github.com/ctxkeel/ctxkeel/internal/ui/cli"
)

func main() { os.Exit(cli.Main()) }
