package tools

import (
	"context"
	"io"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/fleet"
)

const instructions = "Keeps the task and the user's rules across compactions and sessions. " +
	"Use ctxkeel_recall to find what was said earlier, and session_state_write when the task changes."

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// ServeMCP answers one client of the Model Context Protocol until it closes its end.
func ServeMCP(ctx context.Context, m *engine.Engine, version string, in io.Reader, out io.Writer) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "ctxkeel", Version: version}, &sdk.ServerOptions{Instructions: instructions})
	for _, tool := range All() {
		server.AddTool(&sdk.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters,
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: tool.ReadOnly, DestructiveHint: new(false), OpenWorldHint: new(false)},
		}, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			callID, _ := request.Params.Meta["claudecode/toolUseId"].(string)
			threadID, _ := request.Params.Meta["threadId"].(string)
			ref, _ := fleet.Caller(ctx, m, callID, threadID) // most tools work without a session
			text, err := Run(ctx, m, Caller{Ref: ref}, tool.Name, request.Params.Arguments)
			if err != nil {
				text = err.Error()
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: err != nil}, nil
		})
	}
	return server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}})
}
