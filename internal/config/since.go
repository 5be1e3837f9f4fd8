package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseSince reads where a stretch of time starts: a length of time before now, or a day in now's zone.
func ParseSince(text string, now time.Time) (time.Time, error) {
	const week = 7
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	said := plain(text)
	switch said {
	case "today":
		return midnight, nil
	case "yesterday":
		return midnight.AddDate(0, 0, -1), nil
	case "forever", "all":
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01", "2006-01-02 15:04", time.RFC3339} {
		if start, err := time.ParseInLocation(layout, strings.ToUpper(said), now.Location()); err == nil {
			return start, nil
		}
	}
	said = strings.TrimSuffix(said, " ago")
	unit := strings.TrimLeft(said, "0123456789 ")
	if n, err := strconv.ParseUint(strings.TrimSpace(strings.TrimSuffix(said, unit)), 10, 16); err == nil && n > 0 {
		switch strings.TrimSuffix(unit, "s") {
		case "hour":
			return now.Add(-time.Duration(n) * time.Hour), nil
		case "day":
			return now.AddDate(0, 0, -int(n)), nil
		case "w", "week":
			return now.AddDate(0, 0, -int(n)*week), nil
		case "month":
			return now.AddDate(0, -int(n), 0), nil
		}
	}
	if span, ok := parseSpan(said); ok {
		return now.Add(-span), nil
	}
	return time.Time{}, fmt.Errorf("%.40q is no time such as 36h, 7d, 2w, yesterday or 2026-02-14", text)
}
