package host

import "testing"

func TestMendText(t *testing.T) {
	for line, want := range map[string]string{
		`"\ud83c\udf89 \uD83C\uDF89"`: `"\ud83c\udf89 \uD83C\uDF89"`,
		`"a\ud83c"`:                   `"a\ufffd"`,
		`"\udf89\ud83c\ud83c\udf89"`:  `"\ufffd\ufffd\ud83c\udf89"`,
		`"\\ud83c \ud55c \\\ud83c"`:   `"\\ud83c \ud55c \\\ufffd"`,
		`"torn \ud8`:                  `"torn \ud8`,
	} {
		if got := string(MendText([]byte(line))); got != want {
			t.Errorf("%s became %s, want %s", line, got, want)
		}
	}
}
