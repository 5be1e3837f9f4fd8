package mock

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func post(t *testing.T, url, body string) (int, string) {
	t.Helper()
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	testenv.Check(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	testenv.Check(t, err)
	return response.StatusCode, string(answer)
}

func conversation(messages ...string) string {
	return `{"model":"m","tools":[{"name":"Read"}],"messages":[` + strings.Join(messages, ",") + `]}`
}

func pictures(t *testing.T, count, width int) string {
	t.Helper()
	var file bytes.Buffer
	testenv.Check(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 1))))
	block := fmt.Sprintf(`{"type":"image","source":{"data":%q}},`, base64.StdEncoding.EncodeToString(file.Bytes()))
	return `{"role":"user","content":[` + strings.Repeat(block, count) + `{"type":"text","text":"look"}]}`
}

const (
	hello  = `{"role":"user","content":"hello"}`
	call   = `{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"Read","input":{"path":"a"}}]}`
	result = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"data"},{"type":"text","text":"next"}]}`
)

func TestRefusals(t *testing.T) {
	for _, tt := range []struct {
		name   string
		limits Limits
		body   string
		status int
		want   string
	}{
		{"at the token limit", Limits{Tokens: 5}, conversation(hello), 200, `"text":"ok"`},
		{"tokens", Limits{Tokens: 4}, conversation(hello), 400, "prompt is too long: 5 tokens > 4 maximum"},
		{"bytes", Limits{Bytes: 10, Tokens: 4}, conversation(hello), 413, "request_too_large"},
		{"image count", Limits{Images: 2}, conversation(pictures(t, 3, 1)), 400, "3 images > 2"},
		{"image bytes", Limits{ImageBytes: 10}, conversation(pictures(t, 1, 1)), 400, "bytes > 10 bytes"},
		{"image side", DefaultLimits(), conversation(pictures(t, 1, 8001)), 400, "max allowed size: 8000 pixels"},
		{"twenty wide images", DefaultLimits(), conversation(pictures(t, 20, 2001)), 200, `"text":"ok"`},
		{"many wide images", DefaultLimits(), conversation(pictures(t, 21, 2001)), 400, "many-image requests: 2000 pixels"},
		{"answered call", Limits{}, conversation(hello, call, result), 200, `"text":"ok"`},
		{"unanswered call", Limits{}, conversation(hello, call, hello), 400, "messages.1: `tool_use` ids were found without"},
		{"result after another call", Limits{}, conversation(hello, call, hello, call, result), 400, "messages.1: `tool_use` ids"},
		{"stray result", Limits{}, conversation(hello, result), 400, "unexpected `tool_use_id`"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := New(t)
			s.Limit(func(l *Limits) { *l = tt.limits })
			status, answer := post(t, s.URL+"/v1/messages", tt.body)
			if status != tt.status || !strings.Contains(answer, tt.want) {
				t.Errorf("got %d %s, want %d with %q", status, answer, tt.status, tt.want)
			}
			if logged := s.Requests().Last().Status; logged != tt.status {
				t.Errorf("logged status %d", logged)
			}
		})
	}
}

func TestKinds(t *testing.T) {
	for body, want := range map[string]Kind{
		conversation(hello): Main,
		conversation(`{"role":"user","content":"` + SubAgentMark + `"}`):                     SubAgent,
		conversation(hello, call, result, `{"role":"user","content":"`+SubAgentMark+`"}`):    Main,
		conversation(hello, `{"role":"user","content":"TEXT ONLY, in a <summary> block"}`):   Summary,
		`{"system":"You are a context summarization assistant.","messages":[` + hello + `]}`: Summary,
		`{"system":"Write a title that summarises this.","messages":[` + hello + `]}`:        Side,
	} {
		s := New(t)
		post(t, s.URL+"/v1/messages", body)
		if got := s.Requests().Last().Kind; got != want {
			t.Errorf("%s is %s, want %s", body, got, want)
		}
	}
}

func TestQueueComesBeforeTheScript(t *testing.T) {
	s := New(t)
	s.Queue(Use("Read", nil))
	s.Script(func(r Request) Reply { return Reply{Text: "heard " + r.LastUser, Tokens: 1000} })
	url := s.URL + "/v1/messages"

	if _, answer := post(t, url+"/count_tokens", conversation(hello)); answer != `{"input_tokens":5}` {
		t.Errorf("count = %s", answer)
	}
	_, stream := post(t, url, `{"stream":true,`+conversation(hello)[1:])
	for _, want := range []string{"event: message_start\n", `"partial_json":"{}"`, `"stop_reason":"tool_use"`, "event: message_stop\n"} {
		if !strings.Contains(stream, want) {
			t.Errorf("the stream lacks %q:\n%s", want, stream)
		}
	}
	post(t, url, conversation(hello, call, result))

	log := s.Requests()
	if len(log) != 2 {
		t.Fatalf("logged %d requests, want 2", len(log))
	}
	if diff := cmp.Diff(Reply{Text: "heard next", Tokens: 1000}, log[1].Reply); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]Result{{ID: "c1", Text: "data"}}, log[1].Results); diff != "" {
		t.Error(diff)
	}
}

func FuzzAnthropic(f *testing.F) {
	f.Add(conversation(hello, call, result))
	f.Add(`{"system":null,"messages":[{"content":[{"type":"image"}]}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		r := Request{Body: []byte(body)}
		if (Anthropic{}).Decode(&r) != nil {
			return
		}
		r.measure()
		DefaultLimits().check(r)
		if r.Bytes != len(body) || r.Tokens < len(r.Images)*imageTokens {
			t.Errorf("measured %d bytes and %d tokens", r.Bytes, r.Tokens)
		}
	})
}
