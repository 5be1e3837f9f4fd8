package claude

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

func FuzzUnquote(f *testing.F) {
	for _, seed := range []string{"line.sh", "", `~/it's "$HOME" \' | cut -c1-9`, "one\ntwo 💓"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		_, _ = unquote(command)
		if !utf8.ValidString(command) || strings.ContainsAny(command, "\x00\r") {
			return
		}
		if got, err := unquote(host.Quote(command)); got != command || err != nil {
			t.Errorf("%q came back as %q, %v", command, got, err)
		}
	})
}

func TestARetypedStatusLineKeepsItsVariables(t *testing.T) {
	const want = `$HOME/line.sh "a b"`
	if got, err := unquote(`"$HOME/line.sh \"a b\""`); got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
