// Manual writes what a release derives from the command tree. That is the man pages and
// the shell completions. It is a program of its own so that ctxkeel does not link a Markdown renderer.
//
//	go run ./internal/ui/cli/manual DIR
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/ctxkeel/ctxkeel/internal/ui/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: manual DIR")
		os.Exit(2)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func write(dir string) error {
	man, completions := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	// A command that has gone must not leave its page behind.
	if err := errors.Join(os.RemoveAll(man), os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755)); err != nil {
		return err
	}
	root, script := cli.Commands(), filepath.Join(completions, "ctxkeel")
	root.DisableAutoGenTag = true
	root.InitDefaultVersionFlag()
	return errors.Join(
		root.GenBashCompletionFileV2(script+".bash", true),
		root.GenZshCompletionFile(script+".zsh"),
		root.GenFishCompletionFile(script+".fish", true),
		root.GenPowerShellCompletionFileWithDesc(script+".ps1"),
		writePages(root, man),
	)
}

// writePages writes the pages of cmd and of the commands below it.
func writePages(cmd *cobra.Command, dir string) error {
	var page bytes.Buffer
	zipped := gzip.NewWriter(&page)
	err := doc.GenMan(cmd, &doc.GenManHeader{Section: "1", Source: "ctxkeel", Manual: "ctxkeel manual"}, zipped)
	if err = errors.Join(err, zipped.Close()); err == nil {
		err = os.WriteFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1.gz"), page.Bytes(), 0o644)
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			err = errors.Join(err, writePages(sub, dir))
		}
	}
	return err
}
