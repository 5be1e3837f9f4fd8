package eval

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/ctxkeel/ctxkeel/internal/core/drift"
)

// WriteText writes the report as a table, with a column for each host.
func (r Report) WriteText(w io.Writer) error {
	columns := r.Hosts
	if len(columns) != 1 {
		columns = append([]Scores{r.Overall}, columns...)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	row := func(label string, cell func(Scores) string) {
		fmt.Fprint(table, label)
		for _, scores := range columns {
			fmt.Fprint(table, "\t", cell(scores))
		}
		fmt.Fprintln(table)
	}
	heading := func(label string) {
		for _, line := range []string{"", label} {
			row(line, func(Scores) string { return "" })
		}
	}
	forecasts := func(label string, of func(Scores) []Forecast) {
		heading(label)
		for i, percent := range points() {
			row(fmt.Sprintf("  from %d%%: factor (5-step mean)", percent), func(s Scores) string { return of(s)[i].factors() })
			row("    range held the truth", func(s Scores) string { return of(s)[i].ranges() })
		}
	}

	row("", func(s Scores) string { return s.Host })
	row("Sessions", func(s Scores) string { return fmt.Sprint(s.Sessions) })
	row("Requests", func(s Scores) string { return fmt.Sprint(s.Requests) })
	row("Tool calls", func(s Scores) string { return fmt.Sprint(s.ToolCalls) })
	heading("Estimate: median error (bytes/4)")
	row("  steps of 5,000 tokens or more", func(s Scores) string { return s.Steps.cell() })
	row("  request after a compaction", func(s Scores) string { return s.AfterCompaction.cell() })
	forecasts("Forecast to an automatic compaction", func(s Scores) []Forecast { return s.ToCompaction })
	forecasts("Forecast to 100K, 150K and 200K", func(s Scores) []Forecast { return s.ToMark })
	heading("Anchor holds (newest first)")
	row("  edited files", func(s Scores) string { return s.Files.cell() })
	row("  labelled instructions", func(s Scores) string { return s.Instructions.cell() })
	heading("Signals per 1,000 tool calls")
	for _, kind := range drift.Kinds() {
		row("  "+kind, func(s Scores) string { return s.Signals[kind].cell() })
	}
	row("  all", func(s Scores) string { return s.AllSignals.cell() })
	_ = table.Flush() // into memory
	if r.UnmatchedLabels > 0 {
		fmt.Fprintf(&text, "\nLabels that name none of these sessions: %d\n", r.UnmatchedLabels)
	}

	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

const unmeasured = "-"

func (e Estimate) cell() string {
	if e.Count == 0 {
		return unmeasured
	}
	return fmt.Sprintf("%.1f%% (%.0f%%) n=%d", 100**e.Error, 100**e.Baseline, e.Count)
}

func (f Forecast) factors() string {
	if f.Count == 0 {
		return unmeasured
	}
	return fmt.Sprintf("%.2f (%.2f) n=%d", *f.Factor, *f.Baseline, f.Count)
}

func (f Forecast) ranges() string {
	text := unmeasured
	if f.Count > 0 {
		text = fmt.Sprintf("%.0f%%", 100**f.InRange)
	}
	if f.Silent > 0 {
		text += fmt.Sprintf(", %d not given", f.Silent)
	}
	return text
}

func (r Retention) cell() string {
	if r.Total == 0 {
		return unmeasured
	}
	return fmt.Sprintf("%.1f%% (%.0f%%) n=%d", 100*float64(r.Held)/float64(r.Total), 100*float64(r.Baseline)/float64(r.Total), r.Total)
}

func (r Rate) cell() string {
	if r.PerThousand == nil {
		return unmeasured
	}
	return fmt.Sprintf("%.2f n=%d", *r.PerThousand, r.Count)
}
