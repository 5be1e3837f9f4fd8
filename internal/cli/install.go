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
	"github.com/ctxkeel/ctxkeel/internal/doctor"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/redact"
	"github.com/ctxkeel/ctxkeel/internal/setup"
	"github.com/ctxkeel/ctxkeel/internal/tools"
)

// setupOptions is what a run of init, or of uninstall if remove is set, was asked to do.
type setupOptions struct{ remove, yes, dryRun, project, cron bool }

func (a *app) initCommand() *cobra.Command {
	var o setupOptions
	cmd := a.setupCommand("init", "Connect ctxkeel to your agents", &o, a.install)
	cmd.Flags().BoolVar(&o.project, "project", false, "also trust this project, and keep its memory files in it")
	cmd.Flags().BoolVar(&o.cron, "cron", false, "also have cron check the sessions that no hook watches")
	return cmd
}

func (a *app) uninstallCommand() *cobra.Command {
	o := setupOptions{remove: true}
	cmd := a.setupCommand("uninstall", "Undo init, keeping your notes and later edits", &o, a.uninstall)
	cmd.Flags().BoolVar(&o.project, "project", false, "stop trusting this project; hosts are then changed only if named")
	cmd.Flags().BoolVar(&o.cron, "cron", false, "remove the crontab line; hosts are then changed only if named")
	return cmd
}

func (a *app) setupCommand(name, short string, o *setupOptions, run func(context.Context, []string, setupOptions) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " [HOST...]", Short: short, ValidArgs: a.HostNames(),
		Long: short + ".\n\nHOST is one of " + strings.Join(a.HostNames(), ", ") + ". Left out, it is every host that is installed.",
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args, *o) },
	}
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the changes and make none")
	return cmd
}

func (a *app) install(ctx context.Context, args []string, o setupOptions) error {
	adapters, err := a.chosenHosts(args)
	if err != nil {
		return err
	}
	if len(adapters) == 0 && !o.project && !o.cron {
		return fmt.Errorf("found no agent to set up; name one of %s", strings.Join(a.HostNames(), ", "))
	}
	if exe, _ := os.Executable(); (len(adapters) > 0 || o.cron) && strings.Contains(exe, "go-build") && !o.dryRun {
		a.warn(errors.New("this binary is temporary, so hooks will work only once ctxkeel is on PATH; use `go install ./cmd/ctxkeel`"))
	}
	steps, refused := a.plan(ctx, adapters, o)
	if applied, err := a.apply(steps, o); !applied {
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

func (a *app) uninstall(ctx context.Context, args []string, o setupOptions) error {
	adapters, err := a.chosenHosts(args)
	switch {
	case err != nil:
		return err
	case len(args) > 0:
	case o.project || o.cron:
		adapters = nil
	default:
		adapters = a.Hosts
		_, o.cron = doctor.ReadReceipt(a.Store, doctor.Cron)
	}
	steps, refused := a.plan(ctx, adapters, o)
	if applied, err := a.apply(steps, o); !applied {
		return errors.Join(refused, err)
	}
	if slices.ContainsFunc(steps, step.changes) {
		a.say("Done. Your notes are untouched, in their workspaces and in %s", a.Store.Data)
	} else if refused == nil {
		a.say("Nothing to remove.")
	}
	return refused
}

// chosenHosts gives the hosts that args name, or else those that are installed.
func (a *app) chosenHosts(args []string) ([]host.Adapter, error) {
	var chosen []host.Adapter
	for _, name := range args {
		adapter, err := a.Host(strings.ToLower(name))
		if err != nil {
			return nil, misuse{err}
		}
		if !slices.Contains(chosen, adapter) {
			chosen = append(chosen, adapter)
		}
	}
	for _, adapter := range a.Hosts {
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
	return host.Kit{Exe: exe, Skill: tools.Skill, Tools: list}, err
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

// plan works out the steps. One that is refused does not hold up the others.
func (a *app) plan(ctx context.Context, adapters []host.Adapter, o setupOptions) (steps []step, refused error) {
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
		s, err := a.hostStep(adapter, k, o)
		if err != nil {
			err = fmt.Errorf("%s was left as it is: %w", adapter.Info().Title, err)
		}
		add(s, err)
	}
	if o.project {
		add(a.projectStep(o))
	}
	if o.cron {
		add(a.cronStep(ctx, k.Exe, o.remove))
	}
	return steps, refused
}

// apply shows the steps and, with consent, carries them out. It reports whether it did.
func (a *app) apply(steps []step, o setupOptions) (bool, error) {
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

func (a *app) hostStep(adapter host.Adapter, k host.Kit, o setupOptions) (step, error) {
	installation, err := adapter.Setup(k)
	if err != nil {
		return step{}, err
	}
	s, err := a.editStep(installation.Edits, o, func(changed bool) error {
		return a.keepReceipt(adapter.Info().Name, doctor.Receipt{Exe: k.Exe}, changed, o.remove)
	})
	if s.changes() {
		s.next = installation.Next
	}
	return s, err
}

// keepReceipt tells doctor what is installed, and since when.
func (a *app) keepReceipt(name string, receipt doctor.Receipt, changed, removed bool) error {
	if removed {
		return doctor.DropReceipt(a.Store, name)
	}
	if kept, _ := doctor.ReadReceipt(a.Store, name); !changed && kept.Exe == receipt.Exe {
		return nil
	}
	receipt.At = a.Now()
	return receipt.Keep(a.Store, name)
}

func (a *app) projectStep(o setupOptions) (step, error) {
	s, err := a.editStep([]setup.Edit{projectEdit(a.Dir)}, o, func(bool) error {
		if o.remove {
			return a.Distrust(a.Dir)
		}
		err := a.Trust(a.Dir)
		if err == nil {
			a.say("%s is a trusted workspace.", a.Dir)
		}
		return err
	})
	if project, changes := a.Project(a.Dir), s.show; !o.remove && project.Workspace && !project.Trusted && project.Dir == a.Dir {
		s.show = func() {
			if changes != nil {
				changes()
			}
			a.say("Trust %s, so that its blocking settings and pinned rules count", a.Dir)
			for _, pin := range project.UntrustedPins() {
				a.say("  pinned: %s", pin.Text)
			}
		}
	}
	return s, err
}

// editStep makes or undoes edits, and then calls record.
func (a *app) editStep(edits []setup.Edit, o setupOptions, record func(changed bool) error) (step, error) {
	planner := a.Journal().Install
	if o.remove {
		planner = a.Journal().Uninstall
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
		s.show = func() { a.showChanges(plan.Changes, o.dryRun) }
	}
	return s, err
}

func (a *app) showChanges(changes []setup.Change, dryRun bool) {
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
func projectEdit(dir string) setup.Edit {
	return setup.Edit{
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
