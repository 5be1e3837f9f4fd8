package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/install/doctor"
)

func doctorCommand(a *app) *cobra.Command {
	return a.report(&cobra.Command{
		Use: "doctor [HOST...]", Short: "Check that protection is really on", ValidArgs: a.engine.Hosts.Names(),
		Long: `Check that protection is really on: the hosts' settings, when each hook last fired, the
sessions of the last day, and ctxkeel's own settings and files. Each finding comes with its fix.

It changes nothing. It exits 1 if there is a problem, and 0 if there are only warnings.`,
		RunE: a.runs(runDoctor),
	})
}

func runDoctor(a *app, cmd *cobra.Command, args []string) error {
	adapters, err := chosenHosts(a, args)
	if err != nil {
		return err
	}
	k, err := kit()
	if err != nil {
		return err
	}
	report := doctor.Examine(cmd.Context(), a.engine, doctor.Scope{Hosts: adapters, Named: len(args) > 0, Kit: k})
	if err := a.emit(report, func() { printExam(a, report) }); err != nil || report.OK {
		return err
	}
	return errReported
}

func printExam(a *app, report *doctor.Report) {
	for _, h := range report.Hosts {
		state := "set up by " + h.SetUp
		if h.SetUp == doctor.NotSetUp {
			state = "not set up"
		}
		fmt.Fprintln(a.out, a.paint(bold, h.Title)+": "+state)
		var rows [][]string
		for _, hook := range h.Hooks {
			when := "has not fired yet"
			if hook.Fired != nil {
				when = "fired " + doctor.Ago(*hook.Fired, a.engine.Now())
			}
			rows = append(rows, []string{"", printable(hook.Event), when})
		}
		table(a.out, rows)
	}
	if report.Scheduled || report.LastCheck != nil {
		fmt.Fprintln(a.out, a.paint(bold, "Last check by watch")+": "+doctor.Ago(engine.Or(report.LastCheck), a.engine.Now()))
	}
	warnings := printFindings(a, report.Findings, true, a.paint(yellow, "warning"))
	problems := printFindings(a, report.Findings, false, a.paint(red, "problem"))
	verdict := a.paint(green, "Protection is on")
	if problems > 0 {
		verdict = a.paint(red, "Protection is off, wholly or in part") + ": " + prose.Count(problems, "problem")
	} else if !report.Proven() {
		verdict = a.paint(green, "Set up") + " and waiting for its first turn"
	}
	if warnings > 0 {
		verdict += ", with " + prose.Count(warnings, "warning")
	}
	fmt.Fprintf(a.out, "\n%s.\n", verdict)
}

// printFindings prints the warnings or the rest, and counts them.
func printFindings(a *app, findings []doctor.Finding, warnings bool, label string) (count int) {
	const indent = "\n         "
	for _, f := range findings {
		if f.Warning != warnings {
			continue
		}
		what := f.What
		if f.Host != nil {
			what = *f.Host + ": " + what
		}
		fmt.Fprintf(a.out, "\n%s  %s\n", label, printable(strings.ReplaceAll(what, "\n", indent)+indent+"Fix: "+f.Fix))
		count++
	}
	return count
}
