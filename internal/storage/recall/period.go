package recall

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
)

// period is a time that a question names. A year or a day of 0 is any.
type period struct {
	year  int
	month time.Month
	day   int
	// days, if not 0, makes it that many from its day on.
	days int
	// words are those that named it, in lower case.
	words []string
}

type periods []period

// findPeriods reads "in March", "13 October, 2023", "2026-02-14", "yesterday", "last week" and their like.
func findPeriods(text string, now time.Time) (found periods) {
	fields := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' })
	at := func(i int) string {
		if i < 0 || i >= len(fields) {
			return ""
		}
		return prose.LowerASCII(fields[i])
	}
	span := func(back, days int, words ...string) {
		year, month, day := now.AddDate(0, 0, -back).Date()
		found = append(found, period{year, month, day, days, words})
	}
	const week = 7
	for i, field := range fields {
		if date, err := time.Parse(time.DateOnly, field); err == nil {
			found = append(found, period{year: date.Year(), month: date.Month(), day: date.Day()})
		} else if month, err := time.Parse("January", field); err == nil {
			p := dateAround(month.Month(), i, at)
			// "May" and "march" are verbs too.
			if len(p.words) > 1 || slices.Contains([]string{"in", "of", "during", "since", "last", "early", "late"}, at(i-1)) || i > 0 && field != at(i) {
				found = append(found, p)
			}
		}
		switch words := at(i-1) + " " + at(i); {
		case at(i) == "today":
			span(0, 1, "today")
		case at(i) == "yesterday":
			span(1, 1, "yesterday")
		case words == "this week":
			span(week-1, week, "week")
		case words == "last week":
			span((int(now.Weekday())+week-1)%week+week, week, "last", "week")
		case words == "last month":
			before := now.AddDate(0, 0, -now.Day())
			found = append(found, period{year: before.Year(), month: before.Month(), words: []string{"last", "month"}})
		}
	}
	return found
}

// dateAround adds the day and year that stand beside a month, the ith word.
func dateAround(month time.Month, i int, at func(int) string) period {
	p := period{month: month, words: []string{at(i)}}
	before := at(i - 1)
	if before == "of" {
		before = at(i - 2)
	}
	for j, word := range []string{before, at(i + 1), at(i + 2)} {
		switch n, _ := strconv.Atoi(strings.TrimRight(word, "stndrh")); {
		case n >= 1 && n <= 31 && j < 2 && p.day == 0:
			p.day, p.words = n, append(p.words, word)
		case n >= 1970 && n <= 2200 && j > 0:
			p.year, p.words = n, append(p.words, word)
		}
	}
	return p
}

// fit says how well a stretch of time, in milliseconds, agrees with the best of the periods. It is 1 within
// a month that is named, and more on a day that is. Things are also spoken of in the week after they happen.
func (ps periods) fit(first, last int64) (best float64) {
	const named, afterwards = 2, 0.5
	from, to := time.UnixMilli(first), time.UnixMilli(last)
	overlaps := func(start, end time.Time) bool { return !to.Before(start) && from.Before(end) }
	for _, p := range ps {
		for year := from.AddDate(0, -2, 0).Year(); year <= to.Year(); year++ {
			if p.year != 0 && p.year != year {
				continue
			}
			month := time.Date(year, p.month, 1, 0, 0, 0, 0, time.Local)
			start, end, worth := month, month.AddDate(0, 1, 0), 1.0
			if p.day != 0 {
				start, worth = month.AddDate(0, 0, p.day-1), named
				end = start.AddDate(0, 0, max(p.days, 1))
			}
			switch {
			case overlaps(start, end):
				best = max(best, worth)
			case overlaps(end, end.AddDate(0, 0, 7)):
				best = max(best, worth*afterwards)
			case p.days == 0 && overlaps(month, month.AddDate(0, 1, 0)):
				best = max(best, afterwards)
			}
		}
	}
	return best
}

func (ps periods) name(word string) bool {
	return slices.ContainsFunc(ps, func(p period) bool { return slices.Contains(p.words, word) })
}
