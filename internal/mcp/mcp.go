// Package mcp serves ctxkeel's tools by the Model Context Protocol, on standard input and output.
package mcp

import (
	"context"
	"io"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ctxkeel/ctxkeel/internal/monitor"
	"github.com/ctxkeel/ctxkeel/internal/tools"
)

const instructions = "Keeps the task and the user's rules across compactions and sessions. " +
	"Use ctxkeel_recall to find what was said earlier, and session_state_write when the task changes."

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// Serve answers one client until it closes its end.
func Serve(ctx context.Context, m *monitor.Monitor, version string, in io.Reader, out io.Writer) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "ctxkeel", Version: version}, &sdk.ServerOptions{Instructions: instructions})
	for _, tool := range tools.All() {
		server.AddTool(&sdk.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters,
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: tool.ReadOnly, DestructiveHint: new(false), OpenWorldHint: new(false)},
		}, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			callID, _ := request.Params.Meta["claudecode/toolUseId"].(string)
			threadID, _ := request.Params.Meta["threadId"].(string)
			ref, _ := m.Caller(ctx, callID, threadID) // most tools work without a session
			text, err := tools.Run(ctx, m, tools.Caller{Ref: ref}, tool.Name, request.Params.Arguments)
			if err != nil {
				text = err.Error()
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: err != nil}, nil
		})
	}
	return server.Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}})
}
