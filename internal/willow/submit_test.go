package willow

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ctxkeel/ctxkeel/internal/config"
)

// TestMain lets the test binary stand in for a queue: BINARY queue MODE FILE.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "queue" {
		os.Exit(m.Run())
	}
	if err := serveQueue(os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serveQueue(mode, path string) error {
	switch mode {
	case "hang":
		time.Sleep(time.Hour)
	case "crash":
		return io.ErrShortWrite
	case "pipe":
		task, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		return os.WriteFile(path, task, 0o600)
	}
	type arguments struct {
		Task  string `json:"task"`
		Agent string `json:"agent,omitempty"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "queue"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "willow_task_submit"}, func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
		reply, err := `{"error": "not_available", "reason": "Postgres not connected"}`, error(nil)
		if mode == "mcp" {
			reply, err = `{"task_id": "1", "status": "pending"}`, os.WriteFile(path, []byte(in.Agent+in.Task), 0o600)
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: reply}}}, nil, err
	})
	return server.Run(context.Background(), &mcp.StdioTransport{})
}

func TestSubmit(t *testing.T) {
	const task, sent = "run $(make)\nwith DB_PASSWORD=hunter2", "run $(make)\nwith DB_PASSWORD=[REDACTED]"
	path := filepath.Join(t.TempDir(), "task")
	queue := func(mode string) []string { return []string{os.Args[0], "queue", mode, path} }
	for name, c := range map[string]struct {
		queue     config.Queue
		got, fail string
	}{
		"command":         {config.Queue{Command: queue("pipe")}, sent, ""},
		"server":          {config.Queue{MCP: queue("mcp"), Arguments: map[string]string{"agent": "kart:"}}, "kart:" + sent, ""},
		"command fails":   {config.Queue{Command: queue("crash")}, "", "short write"},
		"server crashes":  {config.Queue{MCP: queue("crash")}, "", "start MCP server"},
		"database down":   {config.Queue{MCP: queue("down")}, "", "Postgres not connected"},
		"unknown tool":    {config.Queue{MCP: queue("mcp"), Tool: "other"}, "", "other"},
		"wrong arguments": {config.Queue{MCP: queue("mcp"), Arguments: map[string]string{"colour": "red"}}, "", "colour"},
		"neither":         {config.Queue{}, "", "either"},
		"both":            {config.Queue{Command: queue("pipe"), MCP: queue("mcp")}, "", "either"},
	} {
		os.Remove(path)
		err := Submit(t.Context(), c.queue, task)
		got, _ := os.ReadFile(path)
		if string(got) != c.got || (err == nil) != (c.fail == "") || !strings.Contains(fmt.Sprint(err), c.fail) {
			t.Errorf("%s: the queue got %q; error %v", name, got, err)
		}
	}
	for _, q := range []config.Queue{{Command: queue("hang")}, {MCP: queue("hang")}} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		if err := Submit(ctx, q, task); !strings.Contains(fmt.Sprint(err), "deadline exceeded") {
			t.Errorf("a silent queue gave %v", err)
		}
		cancel()
	}
}
