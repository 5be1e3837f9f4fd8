package eval_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/eval"
	"github.com/ctxkeel/ctxkeel/internal/host/hosttest"
	"github.com/ctxkeel/ctxkeel/internal/host/registry"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

// meetsTheBar wants 85% of the facts, at most 10% of the stale items, and 80% of the tasks.
func meetsTheBar(t *testing.T, dir string, labels []byte) {
	t.Helper()
	cuts, err := eval.ParseCuts(labels)
	if err != nil {
		t.Fatal(err)
	}
	report, err := eval.ScoreCuts(t.Context(), registry.All(hosttest.Env(t)), dir, cuts)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := report.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + text.String())
	facts, stale := report.Facts["all"], report.Stale["all"]
	if facts.Held*100 < facts.Total*85 || stale.Held*100 > stale.Total*10 || report.Task.Held*100 < report.Task.Total*80 {
		t.Errorf("below the bar, with these misses: %q", report.Misses)
	}
}

func TestCutsOfTheCorpus(t *testing.T) {
	corpus := testenv.Shared(t, "corpus")
	labels, err := os.ReadFile(filepath.Join(corpus, "cuts.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	meetsTheBar(t, corpus, labels)
}

func TestCutsOfChats(t *testing.T) {
	scripts, _ := filepath.Glob("testdata/*.txt")
	dir, labels := t.TempDir(), ""
	for _, script := range scripts {
		labels += writeChat(t, script, dir)
	}
	meetsTheBar(t, dir, []byte(labels))
}

// writeChat turns a script into an OpenClaw transcript in dir, and gives its cuts. A script's lines
// are "NAME> words", "bot$ tool", "heartbeat", and "cut" followed by that moment's labels.
func writeChat(t *testing.T, script, dir string) (labels string) {
	content, err := os.ReadFile(script)
	if err != nil {
		t.Fatal(err)
	}
	type object = map[string]any
	file := strings.TrimSuffix(filepath.Base(script), ".txt") + ".jsonl"
	lines := []string{`{"type":"session","version":4,"id":"chat","cwd":"/home/user/.openclaw/workspace"}`}
	add := func(message object) {
		line, _ := json.Marshal(object{"type": "message", "id": fmt.Sprint(len(lines)), "parentId": fmt.Sprint(len(lines) - 1), "message": message})
		lines = append(lines, string(line))
	}
	say := func(block object) { add(object{"role": "assistant", "content": []object{block}}) }
	for line := range strings.Lines(string(content)) {
		head, words, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch name, id := strings.TrimSuffix(head, ">"), fmt.Sprint("call", len(lines)); head {
		case "#", "":
		case "cut":
			labels += fmt.Sprintf(`{"file":%q,"lines":%d,%s`+"\n", file, len(lines), words[1:])
		case "heartbeat":
			add(object{"role": "user", "content": "Read HEARTBEAT.md if it exists (workspace context). Follow it strictly. If nothing needs attention, reply HEARTBEAT_OK."})
			say(object{"type": "text", "text": "HEARTBEAT_OK"})
		case "bot>":
			say(object{"type": "text", "text": strings.ReplaceAll(words, `\n`, "\n")})
		case "bot$":
			say(object{"type": "toolCall", "id": id, "name": words, "arguments": object{}})
			add(object{"role": "toolResult", "toolCallId": id, "content": []object{{"type": "text", "text": "ok"}}})
		default:
			add(object{"role": "user", "content": words, "__openclaw": object{"senderIsOwner": name == "owner", "senderId": name, "senderName": name}})
		}
	}
	hosttest.Put(t, filepath.Join(dir, file), []byte(strings.Join(lines, "\n")+"\n"))
	return labels
}
