package mock

import (
	"fmt"
	"slices"
	"strings"
)

// cacheable is the part of the request that a provider keeps for the next one.
func (r Request) cacheable() string {
	if r.Marked == nil {
		return r.Text
	}
	marked := Request{System: r.System, Messages: r.Marked}
	marked.measure()
	return marked.Text
}

// CacheMisses describes each accepted step of the conversation that does not
// start with what the provider cached of the step before it.
func (l Log) CacheMisses() (misses []string) {
	steps := l.Of(Main).Where(func(r Request) bool { return !r.Refused() })
	for i := 1; i < len(steps); i++ {
		before, now := steps[i-1], steps[i]
		cached := before.cacheable()
		if !slices.Equal(before.Tools, now.Tools) || before.ToolBytes != now.ToolBytes {
			misses = append(misses, fmt.Sprintf("request %d offers other tools than request %d", now.Number, before.Number))
		} else if !strings.HasPrefix(now.Text, cached) {
			at := 0
			for at < len(now.Text) && now.Text[at] == cached[at] {
				at++
			}
			misses = append(misses, fmt.Sprintf("request %d leaves request %d at byte %d of %d, after %q: it has %.200q for %.200q",
				now.Number, before.Number, at, len(cached), cached[max(0, at-60):at], now.Text[at:], cached[at:]))
		}
	}
	return misses
}
