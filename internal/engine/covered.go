package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/ledger"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

// An entry's number changes when a transcript is cut short, or when a new release reads more from it.
// So a summary also names the entries that it ran between, and is found again by those.

// place gives a summary its range, which starts where the session's earlier ones ended. The daily files
// say where that is, since a kill or a lost record may leave the record behind them. It gives the folder
// for the summary: the session's, unless another has it already.
func place(s *Session, summary *notes.Summary) notes.Folder {
	type filed struct {
		notes.Summary
		in notes.Folder
	}
	var earlier []filed
	home := s.Places().Notes
	others := slices.DeleteFunc(s.Project.Folders(), func(f notes.Folder) bool { return f.Root == home.Root })
	for _, folder := range append(others, home) {
		found, _ := folder.Summaries(s.Ref.ID, s.State.Started.Add(-24*time.Hour)) // doctor reports what cannot be read
		for _, old := range found {
			earlier = append(earlier, filed{old, folder})
		}
	}
	slices.SortStableFunc(earlier, func(a, b filed) int { return a.At.Compare(b.At) })
	entries := s.Ledger.Entries
	if s.reader.Unwritten != nil {
		entries = entries[:len(entries)-1]
	}
	covered, _ := endOf(s.record.Covered, entries)
	target := home
	for i, old := range earlier {
		namesake := old.Cycle == summary.Cycle && old.Level == summary.Level
		if !namesake && i < len(earlier)-1 {
			continue
		}
		end, intact := endOf(old.Summary, entries)
		if covered = max(covered, end); namesake && !intact { // it was made of records that are gone
			summary.Round, target = old.Round+1, home
		} else if namesake {
			summary.Round, target = old.Round, old.in
		}
	}
	summary.From, summary.To = min(covered, s.Ledger.Added)+1, s.Ledger.Added
	for _, last := range slices.Backward(entries) {
		if last.ID+last.Text != "" {
			summary.Until, summary.Ends = last.Unix, opening(entries)+"-"+fingerprint(&last)
			break
		}
	}
	return target
}

// endOf gives the number of the last entry that a summary covers, and whether the records still are as it saw them.
// In doubt it gives too early an entry: a line said twice does less harm than one that is lost.
func endOf(summary notes.Summary, entries []ledger.Entry) (seq int, intact bool) {
	before := func(unix int64) (seq int) {
		for i := 0; i < len(entries) && entries[i].Unix < unix; i++ {
			if entries[i].Unix != 0 {
				seq = entries[i].Seq
			}
		}
		return seq
	}
	first, last, named := strings.Cut(summary.Ends, "-")
	if summary.To == 0 || len(entries) == 0 {
		return 0, true
	}
	if !named {
		// Only its time can show how far it went, and only if the records' clock ran with ours.
		const lag = 10
		at, newest := summary.At.Unix(), entries[len(entries)-1]
		switch {
		case !summary.At.IsZero() && newest.Unix >= at-lag:
			return max(before(at), min(summary.To, before(at+1))), true
		case summary.To > newest.Seq:
			return 0, true
		}
		return summary.To, true
	}
	if i := lastCovered(summary, last, entries); i >= 0 {
		for seq = entries[i].Seq; i+1 < len(entries) && entries[i+1].ID+entries[i+1].Text == "" && entries[i+1].Seq <= summary.To; i++ {
			seq = entries[i+1].Seq
		}
		return seq, opening(entries) == first
	}
	if opening(entries) != first {
		return 0, false
	}
	return before(summary.Until), false
}

// lastCovered gives the index of the entry whose fingerprint a summary ends with, or -1. The same words
// can come again within a second, so a match beyond the summary's range counts only if there is no other.
func lastCovered(summary notes.Summary, last string, entries []ledger.Entry) int {
	found := -1
	for i := range slices.Backward(entries) {
		if e := &entries[i]; e.Unix == summary.Until && e.ID+e.Text != "" && fingerprint(e) == last {
			if found = i; e.Seq <= summary.To {
				break
			}
		}
	}
	return found
}

func opening(entries []ledger.Entry) string {
	if i := slices.IndexFunc(entries, func(e ledger.Entry) bool { return e.ID+e.Text != "" }); i >= 0 {
		return fingerprint(&entries[i])
	}
	return ""
}

func fingerprint(e *ledger.Entry) string {
	const digits = 8
	return storage.Key("", fmt.Sprint(e.Kind, e.Unix), e.ID, e.Text)[:digits]
}
