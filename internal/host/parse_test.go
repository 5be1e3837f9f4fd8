package host

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseCountsValuesOutsideStrings(t *testing.T) {
	commas := strings.Repeat("0,", MaxValues+1)
	for text, accepted := range map[string]bool{
		`["` + commas + `"]`:                       true,
		`["\"` + commas + `"]`:                     true,
		`["\\",` + commas + `0]`:                   false,
		`[` + commas + `0]`:                        false,
		`[` + strings.Repeat("0,", 400_000) + `0]`: true,
	} {
		if _, err := Parse(nil, []byte(text)); (err == nil) != accepted {
			t.Errorf("%.20s: got %v", text, err)
		}
	}
}

func FuzzCrowded(f *testing.F) {
	for _, seed := range []string{`"`, `"\`, `"\\"`, `{"a\"":[1,2]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if crowded(text) && len(text) <= MaxValues {
			t.Error("more values than bytes")
		}
	})
}

func TestSeenAnswersAlikeBeforeAndAfterItBuildsItsSet(t *testing.T) {
	id := func(n int) []byte { return fmt.Append(nil, n) }
	var earlier Seen
	for n := range 1000 {
		earlier.Add(id(2 * n))
	}
	seen := Seen{Load: func() []byte { return earlier.Added }}
	for n := range 2000 {
		if seen.Has(id(n)) != (n%2 == 0) {
			t.Fatalf("wrong about %d", n)
		}
		if seen.Add(id(n)); !seen.Has(id(n)) {
			t.Fatalf("lost %d", n)
		}
	}
}
