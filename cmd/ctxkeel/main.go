// Ctxkeel keeps long AI-agent sessions alive and on course.
package main

import (
	"os"

	"github.com/ctxkeel/ctxkeel/internal/ui/cli"
)

func main() { os.Exit(cli.Main()) }
