package tools_test

import (
	"io"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
	"github.com/ctxkeel/ctxkeel/internal/ui/tools"
)

func TestAClientWritesAndReadsState(t *testing.T) {
	env := hosttest.Env(t)
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	go func() {
		_ = serverOut.CloseWithError(tools.ServeMCP(t.Context(), engine.New(env, registry.All(env), env.Home), "test", serverIn, serverOut))
	}()
	client, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	testenv.Check(t, err)
	defer client.Close()
	if listed, err := client.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != 8 {
		t.Fatalf("got %+v, %v", listed, err)
	}
	for _, tc := range []struct {
		name      string
		arguments map[string]any
		want      string
		failed    bool
	}{
		{"session_state_read", nil, "does not exist", true},
		{"session_state_write", map[string]any{"task": "Port the parser"}, `"success":true`, false},
		{"session_state_read", nil, "Port the parser", false},
		{"ctxkeel_handoff", nil, "which session", true},
	} {
		result, err := client.CallTool(t.Context(), &sdk.CallToolParams{Name: tc.name, Arguments: tc.arguments})
		testenv.Check(t, err)
		if text := result.Content[0].(*sdk.TextContent).Text; result.IsError != tc.failed || !strings.Contains(text, tc.want) {
			t.Errorf("%s gave %q", tc.name, text)
		}
	}
}
