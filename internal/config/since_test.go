package config_test

import (
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 10, 15, 30, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"36h": "2026-03-09 03:30", "7d": "2026-03-03 15:30", " 2W": "2026-02-24 15:30", "3 days ago": "2026-03-07 15:30",
		"1 month": "2026-02-10 15:30", "Yesterday": "2026-03-09 00:00", "2026-02-14": "2026-02-14 00:00",
		"2026-02-14T10:00:00Z": "2026-02-14 11:00", "": "", "7": "", "-7d": "", "02/03/2026": "", "2026-02-30": "",
	} {
		got := ""
		if start, err := config.ParseSince(text, now); err == nil {
			got = start.In(now.Location()).Format("2006-01-02 15:04")
		}
		if got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}
