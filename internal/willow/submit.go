package willow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

const (
	defaultTool   = "willow_task_submit"
	submitTimeout = time.Minute
	exitGrace     = 2 * time.Second
)

// Submit redacts task and sends it once. It never retries, since a queue that
// failed to answer may still have taken the task.
func Submit(ctx context.Context, q config.Queue, task string) error {
	switch {
	case (len(q.Command) == 0) == (len(q.MCP) == 0):
		return errors.New("submit: set either a command or an MCP server")
	case strings.TrimSpace(task) == "":
		return errors.New("submit: no task")
	}
	ctx, cancel := context.WithTimeout(ctx, submitTimeout)
	defer cancel()
	argv, deliver := q.Command, pipe
	if len(q.MCP) > 0 {
		argv, deliver = q.MCP, func(ctx context.Context, cmd *exec.Cmd, task string) error { return call(ctx, q, cmd, task) }
	}
	var stderr capped
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stderr, cmd.WaitDelay = &stderr, exitGrace
	err := deliver(ctx, cmd, redact.Text(task))
	if err == nil {
		return nil
	}
	err = fmt.Errorf("submit: %w", cmp.Or(ctx.Err(), err))
	if last := stderr.lastLine(); last != "" {
		err = fmt.Errorf("%w; it printed %s", err, excerpt(last))
	}
	return err
}

func pipe(_ context.Context, cmd *exec.Cmd, task string) error {
	cmd.Stdin = strings.NewReader(task)
	// A command may succeed and leave a worker holding its output open.
	if err := cmd.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

func call(ctx context.Context, q config.Queue, cmd *exec.Cmd, task string) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "ctxkeel", Version: "1"}, nil)
	server, err := client.Connect(ctx, &mcp.CommandTransport{Command: cmd, TerminateDuration: exitGrace}, nil)
	if err != nil {
		return fmt.Errorf("start MCP server: %w", err)
	}
	defer server.Close()

	arguments := map[string]string{}
	maps.Copy(arguments, q.Arguments)
	arguments["task"] = task
	tool := cmp.Or(q.Tool, defaultTool)
	result, err := server.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return fmt.Errorf("%s: %w", tool, err)
	}
	var text strings.Builder
	for _, content := range result.Content {
		if part, ok := content.(*mcp.TextContent); ok {
			text.WriteString(part.Text)
		}
	}
	if result.IsError || reportsError(text.String()) {
		return fmt.Errorf("%s answered %s", tool, excerpt(text.String()))
	}
	return nil
}

// reportsError recognises Willow's failures, which come as ordinary results.
func reportsError(text string) bool {
	var reply struct{ Error any }
	return json.Unmarshal([]byte(text), &reply) == nil && reply.Error != nil && reply.Error != "" && reply.Error != false
}

// excerpt makes another program's words safe to print.
func excerpt(text string) string {
	return fmt.Sprintf("%.300q", redact.Text(strings.Join(strings.Fields(text), " ")))
}

// capped keeps the end of a program's output.
type capped struct {
	mu   sync.Mutex
	tail []byte
}

func (c *capped) Write(p []byte) (int, error) {
	const keep = 1 << 14
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tail = append(c.tail, p...)
	c.tail = c.tail[max(0, len(c.tail)-keep):]
	return len(p), nil
}

func (c *capped) lastLine() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := strings.TrimSpace(string(c.tail))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
