package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/ui/tools"
	"github.com/ctxkeel/ctxkeel/internal/worker"
)

func hostCommands(a *app) []*cobra.Command {
	byHost := func(cmd *cobra.Command, args []string) { serveHost(a, cmd.Name(), args) }
	statusLine := &cobra.Command{Use: "statusline", Short: "Print Claude Code's status line", Run: byHost}
	statusLine.Flags().String("wrap", "", "a shell `command` whose line is printed first")
	hook := &cobra.Command{Use: "hook HOST", Short: "Answer a host's hook, given on standard input", Run: byHost}
	hook.Flags().Bool("plugin", false, "do nothing if init's hooks are installed too")
	return []*cobra.Command{
		hook,
		statusLine,
		{Use: "mcp", Short: "Serve the agent's tools by MCP", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			a.engine.Outbox.Wake = func() { spawnWorker(a) } // this process lives as long as its host
			if err := tools.ServeMCP(cmd.Context(), a.engine, Version(), a.in, a.out); cmd.Context().Err() == nil && !errors.Is(err, io.EOF) {
				return err
			}
			return nil
		}},
		{Use: "tool", Short: "Answer a plugin's tool call", Hidden: true, Args: cobra.NoArgs, RunE: a.runs(runTool)},
		{Use: "work", Short: "Do the work that hooks left for later", Hidden: true, Args: cobra.NoArgs, RunE: a.runs(runWorker)},
	}
}

func runTool(a *app, cmd *cobra.Command, _ []string) error {
	var request struct {
		Host, Session, Name string
		Arguments           json.RawMessage
		Author              event.Author
		Facts               event.Facts
	}
	if err := json.NewDecoder(io.LimitReader(a.in, maxPayload)).Decode(&request); err != nil {
		return fmt.Errorf("read the call: %w", err)
	}
	if request.Session == "" { // guessing one could hand a group the owner's words
		return errors.New("the call names no session")
	}
	ref, err := fleet.Find(cmd.Context(), a.engine, request.Session)
	if err != nil || ref.Host != request.Host { // the host has not stored it yet
		ref = host.Ref{Host: request.Host, ID: "new-" + request.Session, Key: request.Session, Path: a.engine.Store.Path(storage.Snapshots, "unstored")}
	}
	text, err := tools.Run(cmd.Context(), a.engine, tools.Caller{Ref: ref, Author: request.Author, Facts: request.Facts}, request.Name, request.Arguments)
	if err != nil {
		text = "ctxkeel: " + err.Error()
	}
	return json.NewEncoder(a.out).Encode(map[string]any{"text": text, "failed": err != nil})
}

func runWorker(a *app, cmd *cobra.Command, _ []string) error {
	const longest = 10 * time.Minute
	ctx, cancel := context.WithTimeout(cmd.Context(), longest)
	defer cancel()
	a.engine.Outbox.Wake = nil
	if err := worker.Drain(ctx, a.engine); !errors.Is(err, storage.ErrBusy) {
		return err
	}
	return nil
}

// startWorker has the outbox emptied, if this run put something in it.
func startWorker(a *app) {
	if a.woken.Load() {
		spawnWorker(a)
	}
}

// spawnWorker starts a process that shares nothing with the host, so that the host does not wait for it.
func spawnWorker(a *app) {
	exe, err := os.Executable()
	if err == nil {
		cmd := exec.Command(exe, "work")
		cmd.Args[0], cmd.Dir, cmd.SysProcAttr = "ctxkeel", a.engine.Store.Data, detached()
		if err = cmd.Start(); err == nil {
			go func() { _ = cmd.Wait() }()
		}
	}
	if err != nil {
		a.engine.Log("", "background", err)
	}
}
