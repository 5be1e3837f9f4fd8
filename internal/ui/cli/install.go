package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/install"
	"github.com/ctxkeel/ctxkeel/internal/install/doctor"
	"github.com/ctxkeel/ctxkeel/internal/ui/tools"
	"github.com/ctxkeel/ctxkeel/plugin"
)

// setupOptions is what a run of init, or of uninstall if remove is set, was asked to do.
type setupOptions struct{ remove, yes, dryRun, project, cron bool }

func initCommand(a *app) *cobra.Command {
	var o setupOptions
	cmd := setupCommand(a, "init", "Connect ctxkeel to your agents", &o, runInit)
	cmd.Flags().BoolVar(&o.project, "project", false, "also trust this project, and keep its memory files in it")
	cmd.Flags().BoolVar(&o.cron, "cron", false, "also have cron or launchd check the sessions that no hook watches")
	return cmd
}

func uninstallCommand(a *app) *cobra.Command {
	o := setupOptions{remove: true}
	cmd := setupCommand(a, "uninstall", "Undo init, keeping your notes and later edits", &o, runUninstall)
	cmd.Flags().BoolVar(&o.project, "project", false, "stop trusting this project; hosts are then changed only if named")
	cmd.Flags().BoolVar(&o.cron, "cron", false, "remove the scheduled check; hosts are then changed only if named")
	return cmd
}

func setupCommand(a *app, name, short string, o *setupOptions, run func(context.Context, *app, []string, setupOptions) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " [HOST...]", Short: short, ValidArgs: a.engine.Hosts.Names(),
		Long: short + ".\n\nHOST is one of " + strings.Join(a.engine.Hosts.Names(), ", ") + ". Left out, it is every host that is installed.",
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), a, args, *o) },
	}
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the changes and make none")
	return cmd
}

func runInit(ctx context.Context, a *app, args []string, o setupOptions) error {
	adapters, err := chosenHosts(a, args)
	if err != nil {
		return err
	}
	if len(adapters) == 0 && !o.project && !o.cron {
		return fmt.Errorf("found no agent to set up; name one of %s", strings.Join(a.engine.Hosts.Names(), ", "))
	}
	if exe, _ := os.Executable(); (len(adapters) > 0 || o.cron) && strings.Contains(exe, "go-build") && !o.dryRun {
		a.warn(errors.New("this binary is temporary, so hooks will work only once ctxkeel is on PATH; use `go install ./cmd/ctxkeel`"))
	}
	steps, refused := planSetup(ctx, a, adapters, o)
	if applied, err := applySetup(a, steps, o); !applied {
		return errors.Join(refused, err)
	}
	switch {
	case slices.ContainsFunc(steps, step.changes):
		a.say("Done. `ctxkeel doctor` checks that it works, and `ctxkeel uninstall` undoes it.")
	case refused == nil && (len(adapters) > 0 || o.cron):
		a.say("Already set up; nothing to change.")
	}
	for _, s := range steps {
		for _, next := range s.next {
			a.say("Next: %s", next)
		}
	}
	return refused
}

func runUninstall(ctx context.Context, a *app, args []string, o setupOptions) error {
	adapters, err := chosenHosts(a, args)
	switch {
	case err != nil:
		return err
	case len(args) > 0:
	case o.project || o.cron:
		adapters = nil
	default:
		adapters = a.engine.Hosts
		_, o.cron = doctor.ReadReceipt(a.engine.Store, doctor.Cron)
	}
	steps, refused := planSetup(ctx, a, adapters, o)
	copies := exactCopiesStep(a, adapters)
	if applied, err := applySetup(a, append(steps, copies), o); !applied {
		return errors.Join(refused, err)
	}
	if copies.changes() || slices.ContainsFunc(steps, step.changes) {
		a.say("Done. Restart your agents. These stay: your notes, in %s and wherever you ran `init --project`; "+
			"the cache, in %s; and .git/ctxkeel-id in your repositories.",
			a.engine.Store.Data, a.engine.Store.Cache)
	} else if refused == nil {
		a.say("Nothing to remove.")
	}
	return refused
}

// chosenHosts gives the hosts that args name, or else those that are installed.
func chosenHosts(a *app, args []string) ([]host.Adapter, error) {
	var chosen []host.Adapter
	for _, name := range args {
		adapter, err := a.engine.Hosts.Named(name)
		if err != nil {
			return nil, misuse{err}
		}
		if !slices.Contains(chosen, adapter) {
			chosen = append(chosen, adapter)
		}
	}
	for _, adapter := range a.engine.Hosts {
		if _, err := exec.LookPath(adapter.Info().Program); len(args) == 0 && (err == nil || adapter.Present()) {
			chosen = append(chosen, adapter)
		}
	}
	return chosen, nil
}

// kit names the binary as PATH does where it can, since a package manager moves the file behind that link.
func kit() (host.Kit, error) {
	exe, err := os.Executable()
	if err != nil {
		return host.Kit{}, fmt.Errorf("find this program: %w", err)
	}
	if linked, err := exec.LookPath("ctxkeel"); err == nil && filepath.IsAbs(linked) {
		if target, err := filepath.EvalSymlinks(linked); err == nil && target == exe {
			exe = linked
		}
	}
	list, err := json.Marshal(tools.All())
	return host.Kit{Exe: exe, Skill: plugin.Skill, Tools: list, ReadOnly: tools.ReadOnly()}, err
}

// step is one part of init or uninstall: a host, the project or the crontab.
type step struct {
	// show is nil if the step changes nothing but our own records.
	show  func()
	apply func() error
	// next lists what the user must then do by hand.
	next []string
}

func (s step) changes() bool { return s.show != nil }

// planSetup works out the steps. One that is refused does not hold up the others.
func planSetup(ctx context.Context, a *app, adapters []host.Adapter, o setupOptions) (steps []step, refused error) {
	k, err := kit()
	if err != nil {
		return nil, err
	}
	add := func(s step, err error) {
		if refused = errors.Join(refused, err); err == nil {
			steps = append(steps, s)
		}
	}
	for _, adapter := range adapters {
		s, err := hostStep(a, adapter, k, o)
		if err != nil {
			err = fmt.Errorf("%s was left as it is: %w", adapter.Info().Title, err)
		}
		add(s, err)
	}
	if o.project {
		add(projectStep(ctx, a, o))
	}
	if o.cron {
		add(cronStep(ctx, a, k.Exe, o.remove))
	}
	return steps, refused
}

// applySetup shows the steps and, with consent, carries them out. It reports whether it did.
func applySetup(a *app, steps []step, o setupOptions) (bool, error) {
	for _, s := range steps {
		if s.changes() {
			s.show()
		}
	}
	if o.dryRun {
		a.say("Nothing was changed.")
		return false, nil
	}
	if !o.yes && slices.ContainsFunc(steps, step.changes) {
		if err := a.confirm("Make these changes?"); err != nil {
			return false, err
		}
	}
	for _, s := range steps {
		if err := s.apply(); err != nil {
			return false, err
		}
	}
	return true, nil
}

func hostStep(a *app, adapter host.Adapter, k host.Kit, o setupOptions) (step, error) {
	installation, err := adapter.Setup(k)
	if err != nil {
		return step{}, err
	}
	s, err := editStep(a, installation.Edits, o, func(changed bool) error {
		return keepReceipt(a, adapter.Info().Name, doctor.Receipt{Exe: k.Exe}, changed, o.remove)
	})
	if s.changes() {
		s.next = installation.Next
	}
	return s, err
}

// keepReceipt tells doctor what is installed, and since when.
func keepReceipt(a *app, name string, receipt doctor.Receipt, changed, removed bool) error {
	if removed {
		return doctor.DropReceipt(a.engine.Store, name)
	}
	if kept, _ := doctor.ReadReceipt(a.engine.Store, name); !changed && kept.Exe == receipt.Exe {
		return nil
	}
	receipt.At = a.engine.Now()
	return receipt.Keep(a.engine.Store, name)
}

func projectStep(ctx context.Context, a *app, o setupOptions) (step, error) {
	dir := a.engine.Projects.SettingsDir(a.engine.Dir)
	s, err := editStep(a, []splice.Edit{projectEdit(dir)}, o, func(bool) error {
		err := a.engine.Projects.Trust(ctx, dir, !o.remove)
		if err == nil && !o.remove {
			a.say("%s is a trusted workspace.", dir)
		}
		return err
	})
	project, changes := a.engine.Here(), s.show
	if pins := project.UntrustedPins(); !o.remove && !project.Trusted && (changes == nil || len(pins) > 0) {
		s.show = func() {
			if changes != nil {
				changes()
			}
			a.say("Trust %s, so that its blocking settings and pinned rules count", dir)
			for _, pin := range pins {
				a.say("  pinned: %s", pin.Text)
			}
		}
	}
	return s, err
}

// exactCopiesStep deletes the unredacted files of hosts that are uninstalled, since no hook will be left to expire them.
func exactCopiesStep(a *app, adapters []host.Adapter) step {
	store := a.engine.Store
	var doomed []string
	last := len(adapters) > 0
	for _, adapter := range a.engine.Hosts {
		if name := adapter.Info().Name; slices.Contains(adapters, adapter) {
			doomed = append(doomed, store.SpillsOf(name)...)
		} else if _, installed := doctor.ReadReceipt(store, name); installed {
			last = false
		}
	}
	if last {
		doomed = append(doomed, store.UnresumedCopies()...)
	}
	s := step{apply: func() (err error) {
		for _, path := range doomed {
			err = errors.Join(err, os.RemoveAll(path))
		}
		return err
	}}
	if len(doomed) > 0 {
		s.show = func() {
			for _, path := range doomed {
				fmt.Fprintln(a.out, a.paint(bold, "Delete "+path)+" (not redacted, and nothing would expire it)")
			}
		}
	}
	return s
}

// editStep makes or undoes edits, and then calls record.
func editStep(a *app, edits []splice.Edit, o setupOptions, record func(changed bool) error) (step, error) {
	planner := install.JournalIn(a.engine.Store).Install
	if o.remove {
		planner = install.JournalIn(a.engine.Store).Uninstall
	}
	plan, err := planner(edits)
	changed := len(plan.Changes) > 0
	s := step{apply: func() error {
		if err := plan.Apply(); err != nil {
			return err
		}
		return record(changed)
	}}
	if changed {
		s.show = func() { showChanges(a, plan.Changes, o.dryRun) }
	}
	return s, err
}

func showChanges(a *app, changes []install.Change, dryRun bool) {
	const longestShown = 3000 // past that it is a plugin's code
	for _, change := range changes {
		verb := "Change"
		if change.Before == nil {
			verb = "Create"
		} else if change.After == nil {
			verb = "Delete"
		}
		fmt.Fprintln(a.out, a.paint(bold, verb+" "+change.Path)+" ("+change.About+")")
		if diff := change.Diff(); verb == "Change" && len(diff) < 2*longestShown || dryRun && len(diff) < longestShown {
			a.say("%s", redact.Text(diff))
		}
	}
}

const projectSettings = `# ctxkeel keeps this project's state and notes beside this file.
# "ctxkeel config" lists the settings that can go here.
`

// projectEdit makes a project's settings file, and never changes one that is there.
func projectEdit(dir string) splice.Edit {
	return splice.Edit{
		Path: filepath.Join(dir, config.ProjectFile), About: "makes this project a trusted workspace",
		Add: func(doc []byte) ([]byte, error) {
			if doc == nil {
				return []byte(projectSettings), nil
			}
			return doc, nil
		},
		Remove: func(doc []byte) ([]byte, error) {
			if string(doc) == projectSettings {
				return nil, nil
			}
			return doc, nil
		},
	}
}
