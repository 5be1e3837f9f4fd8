package redact_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestASecretGoesWhereItIsRepeated(t *testing.T) {
	for _, c := range []struct{ named, later, want string }{
		{"the password is Tulip4821", "./connect db Tulip4821 && echo ok", "./connect db [REDACTED] && echo ok"},
		{"the password is Tulip4821", "tool -xTulip4821", "tool -x[REDACTED]"},
		{"the password is Tulip4821", `{"args":"a\nTulip4821"}`, `{"args":"a\n[REDACTED]"}`},
		{"the password is Tulip4821", "Tulip48210 and MyTulip4821", "Tulip48210 and MyTulip4821"},
		{"DB_PASSWORD='Tu!ip#4821'", "open x?v=Tu%21ip%234821", "open x?v=[REDACTED]"},
		{"my password is swordfish", "I typed swordfish.", "I typed [REDACTED]."},
		{"POSTGRES_PASSWORD=postgres", "restart postgres", "restart postgres"},
		{"DB_NAME=webshop\nDB_PASSWORD=webshop", "cd webshop", "cd webshop"},
	} {
		var known, loaded redact.Known
		known.Text(c.named)
		stored, err := json.Marshal(known)
		if err != nil || json.Unmarshal(stored, &loaded) != nil {
			t.Fatal(err)
		}
		testenv.Holds(t, string(stored), "!Tulip", "!swordfish")
		if got := loaded.Text(c.later); got != c.want {
			t.Errorf("after %q got %q, want %q", c.named, got, c.want)
		}
	}
}

func TestDigestsAreSaltedAndBounded(t *testing.T) {
	var a, b redact.Known
	a.Text("password: Tulip4821")
	b.Text("password: Tulip4821")
	if a.Digests[0] == b.Digests[0] {
		t.Error("two conversations keep the same digest")
	}
	for n := range 1000 {
		a.Text(fmt.Sprintf("password: Tulip%04d", n))
	}
	if len(a.Digests) > 200 || a.Hide("Tulip0999") != "[REDACTED]" {
		t.Errorf("%d digests, and the newest secret gives %q", len(a.Digests), a.Hide("Tulip0999"))
	}
}

func TestScreenReadsALongResultOnlyIfItIsAboutSettings(t *testing.T) {
	output := []byte(strings.Repeat("DEBUG=false\n", 100) + "DB_PASSWORD=Tulip4821\n")
	for tool, want := range map[*event.Tool]string{{Path: "/shop/.env"}: "[REDACTED]", {Command: "cat compose.yaml"}: "[REDACTED]", {Path: "/shop/main.go"}: "Tulip4821"} {
		var known redact.Known
		known.Screen(&event.Event{Kind: event.Call, ID: "a", Tool: *tool})
		known.Screen(&event.Event{Kind: event.Result, ID: "a", Output: output})
		if got := known.Hide("Tulip4821"); got != want {
			t.Errorf("after %+v got %q", *tool, got)
		}
	}
}

func TestScreenLeavesBorrowedMemoryAlone(t *testing.T) {
	var known redact.Known
	output, edits := []byte("DB_PASSWORD=Tulip4821\n"), []event.Edit{{New: "connect(Tulip4821)"}}
	result, call := event.Event{Kind: event.Result, Output: output}, event.Event{Kind: event.Call, Tool: event.Tool{Edits: edits}}
	known.Screen(&result)
	known.Screen(&call)
	testenv.Holds(t, string(result.Output)+call.Tool.Edits[0].New, "DB_PASSWORD=[REDACTED]", "connect([REDACTED])")
	if strings.Count(string(output)+edits[0].New, "Tulip4821") != 2 {
		t.Errorf("the host's copy became %q and %q", output, edits[0].New)
	}
}
