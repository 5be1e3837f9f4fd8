package claude_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/claude"
	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
	"github.com/ctxkeel/ctxkeel/e2e/scenario"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// together is one reply with count calls.
func together(count int, call func(i int) mock.Reply) mock.Reply {
	var reply mock.Reply
	for i := range count {
		reply.Calls = append(reply.Calls, call(i).Calls...)
	}
	return reply
}

// noise is a picture of about 480 KB as base64, which the host sends as it is.
func noise(r *rig.Rig, seed int) string {
	picture := image.NewGray(image.Rect(0, 0, 600, 600))
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(picture.Pix)
	var file bytes.Buffer
	testenv.Check(r.T, png.Encode(&file, picture))
	return r.Write(fmt.Sprintf("shot-%d.png", seed), file.String())
}

// logServer is an MCP server whose one tool returns a file.
const logServer = `import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
const answers = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "logs", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "fetch", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }] }),
  "tools/call": (params) => ({ content: [{ type: "text", text: readFileSync(params.arguments.path, "utf8") }] }),
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const reply = method in answers ? { result: answers[method](params) } : { error: { code: -32601, message: "unknown method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
`

// Each tool has a result of its own shape, and the host ignores a replacement in any other.
// Every batch comes in the session's first turn, which the transcript does not show yet.
func TestGuardCoversEachKindOfResult(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name  string
		limit int
		batch func(*rig.Rig, *claude.Host) mock.Reply
	}{
		{"files", byteLimit, func(_ *rig.Rig, h *claude.Host) mock.Reply { return h.ReadLogs(6, logSize) }},
		{"commands", byteLimit, func(r *rig.Rig, _ *claude.Host) mock.Reply {
			return together(12, func(i int) mock.Reply {
				name := fmt.Sprint("build-", i)
				return mock.Use("Bash", object{"command": "cat " + r.Write(name, scenario.Filler(name, 25_000))})
			})
		}},
		{"sub-agents", byteLimit, func(_ *rig.Rig, h *claude.Host) mock.Reply {
			h.Model().Script(func(request mock.Request) mock.Reply {
				if request.Kind != mock.SubAgent {
					return mock.Reply{}
				}
				return mock.Reply{Text: scenario.Filler(fmt.Sprint("report-", request.Number), 37_000)}
			})
			return together(7, func(i int) mock.Reply { return delegate(fmt.Sprint("survey part ", i)) })
		}},
		{"an MCP server", byteLimit, func(r *rig.Rig, h *claude.Host) mock.Reply {
			r.Must("claude", "mcp", "add", "--scope", "user", "logs", "--", "node", r.Write("server.mjs", logServer))
			h.Model().Queue(mock.Use("ToolSearch", object{"query": "select:mcp__logs__fetch"}))
			return together(8, func(i int) mock.Reply {
				name := fmt.Sprint("remote-", i)
				return mock.Use("mcp__logs__fetch", object{"path": r.Write(name, scenario.Filler(name, 40_000))})
			})
		}},
		{"images", 1_500_000, func(r *rig.Rig, _ *claude.Host) mock.Reply {
			return together(4, func(i int) mock.Reply { return mock.Use("Read", object{"file_path": noise(r, i)}) })
		}},
	} {
		run := func(r *rig.Rig, h *claude.Host) claude.Turn {
			h.Model().Limit(func(l *mock.Limits) { l.Bytes = tc.limit })
			return h.Ask(scenario.Task, tc.batch(r, h))
		}
		t.Run(tc.name+" in the bare host", func(t *testing.T) {
			testenv.BeforeRelease(t)
			if len(run(scenario.Bare(t, claude.New)).Requests.Refused()) == 0 {
				t.Error("nothing was refused")
			}
		})
		t.Run(tc.name, func(t *testing.T) {
			r, h := scenario.Guarded(t, claude.New, fmt.Sprint("request_limit = ", tc.limit))
			turn := run(r, h)
			if refused := turn.Requests.Refused(); len(refused) > 0 || turn.Failed {
				t.Errorf("%s\nrefused:\n%v", turn.Result, refused)
			}
			scenario.Want(t, "the next request", lastRequest(t, turn).Text, scenario.Ours, "saved")
			hookRecords(r, h)
		})
	}
}

// Sub-agents run in the background unless told otherwise, and their reports pass no tool hook.
func TestGuardCoversBackgroundSubAgents(t *testing.T) {
	t.Parallel()
	const agents = 7
	run := func(r *rig.Rig, h *claude.Host) mock.Log {
		h.Model().Limit(func(l *mock.Limits) { l.Bytes = byteLimit })
		h.Model().Script(func(request mock.Request) mock.Reply {
			if request.Kind != mock.SubAgent {
				return mock.Reply{}
			}
			if _, note, asked := strings.Cut(request.LastUser, "unchanged.\n\n"); asked {
				return mock.Reply{Text: note}
			}
			return mock.Reply{Text: scenario.Filler(fmt.Sprint("report-", request.Number), 37_000)}
		})
		h.Ask(scenario.Task, together(agents, func(i int) mock.Reply {
			return mock.Use("Agent", object{"description": "Look into it", "prompt": fmt.Sprint("survey part ", i)})
		}))
		r.Await("all the reports, or a refusal", func() bool {
			log := h.Model().Requests().Of(mock.Main)
			return len(log.Refused()) > 0 || strings.Count(log.Last().Text, "<status>completed</status>") == agents && log.Last().Status != 0
		})
		return h.Model().Requests()
	}
	t.Run("bare host", func(t *testing.T) {
		testenv.BeforeRelease(t)
		if len(run(scenario.Bare(t, claude.New)).Refused()) == 0 {
			t.Error("nothing was refused")
		}
	})
	t.Run("guarded", func(t *testing.T) {
		log := run(scenario.Guarded(t, claude.New, fmt.Sprint("request_limit = ", byteLimit)))
		if refused := log.Refused(); len(refused) > 0 {
			t.Errorf("refused:\n%v", refused)
		}
		scenario.Want(t, "the last request", log.Of(mock.Main).Last().Text, "is saved in")
	})
}

// With this model a refusal is the host's only cue to compact, so the guard lets through one that it can recover from.
func TestTaskOutlastsACompactionAfterARefusal(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	r.Env["ANTHROPIC_MODEL"] = neverCompacts
	turn := h.Ask(scenario.Task, h.ReadLogs(7, logSize), together(7, func(i int) mock.Reply {
		name := fmt.Sprint("older-", i)
		return mock.Use("Read", object{"file_path": r.Write(name, scenario.Filler(name, logSize))})
	}))
	if turn.Failed || len(turn.Requests.Refused()) != 1 || len(turn.Requests.Of(mock.Summary)) != 1 {
		t.Fatalf("want one refusal, a compaction and an answer, got: %s", turn.Result)
	}
	scenario.Want(t, "the retry", lastRequest(t, turn).Text, "[State Anchor]", scenario.Task)
}

func TestGuardRestsWhileThereIsRoom(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	r.Env["ANTHROPIC_MODEL"] = "opus" // a million tokens
	h.Model().Limit(func(l *mock.Limits) { l.Tokens = 1_000_000 })
	request := lastRequest(t, h.Ask(scenario.Task, h.Flood()))
	if request.Refused() || len(request.Results) != 16 {
		t.Fatalf("%d results got status %d", len(request.Results), request.Status)
	}
	for _, result := range request.Results {
		wantLines(t, result.Text)
	}
}

func TestOversizedPromptIsRefusedAndKept(t *testing.T) {
	r, h := scenario.Guarded(t, claude.New, "")
	h.Say(scenario.Task)
	paste := strings.TrimSpace(scenario.Filler("paste", 900_000))
	turn := h.Ask(paste)
	if len(turn.Requests) > 0 {
		t.Fatal("the prompt was sent")
	}
	kept := regexp.MustCompile(`kept in (/[\w./-]*\w)`).FindStringSubmatch(turn.Output)
	if kept == nil {
		t.Fatalf("the person was not told where it is: %.2000s", turn.Output)
	}
	if r.Read(kept[1]) != paste {
		t.Error("the text that was kept differs")
	}
	if turn := h.Ask("go on"); turn.Failed || len(turn.Requests.Refused()) > 0 {
		t.Errorf("the next prompt failed: %s", turn.Result)
	}
}
