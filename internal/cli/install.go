package cli

import (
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
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/redact"
	"github.com/ctxkeel/ctxkeel/internal/setup"
	"github.com/ctxkeel/ctxkeel/internal/tools"
)

type setupOptions struct{ yes, dryRun, project bool }

func (a *app) setupFlags(cmd *cobra.Command, o *setupOptions, project string) *cobra.Command {
	cmd.ValidArgs, cmd.Long = a.HostNames(), cmd.Short+".\n\nHOST is one of "+strings.Join(a.HostNames(), ", ")+". Left out, it is every host that is installed."
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the changes and make none")
	cmd.Flags().BoolVar(&o.project, "project", false, project)
	return cmd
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

func (a *app) journal() setup.Journal { return setup.Journal{Dir: a.Store.InData("installed")} }

// plan works out each host's changes. A host whose settings are refused does not hold up the others.
func (a *app) plan(adapters []host.Adapter, planner func([]setup.Edit) (setup.Plan, error)) (plans []setup.Plan, next []string, err error) {
	k, err := kit()
	if err != nil {
		return nil, nil, err
	}
	for _, adapter := range adapters {
		installation, hostErr := adapter.Setup(k)
		var plan setup.Plan
		if hostErr == nil {
			plan, hostErr = planner(installation.Edits)
		}
		if hostErr != nil {
			err = errors.Join(err, fmt.Errorf("%s was left as it is: %w", adapter.Info().Title, hostErr))
		} else if len(plan.Changes) > 0 {
			plans, next = append(plans, plan), append(next, installation.Next...)
		}
	}
	return plans, next, err
}

// apply shows the plans and, with consent, carries them out. It reports whether it did.
func (a *app) apply(plans []setup.Plan, o *setupOptions) (bool, error) {
	for _, plan := range plans {
		for _, change := range plan.Changes {
			verb := "Change"
			if change.Before == nil {
				verb = "Create"
			} else if change.After == nil {
				verb = "Delete"
			}
			fmt.Fprintln(a.out, a.paint(bold, verb+" "+change.Path)+" ("+change.About+")")
			const longestShown = 3000 // past that it is a plugin's code
			if diff := change.Diff(); verb == "Change" && len(diff) < 2*longestShown || o.dryRun && len(diff) < longestShown {
				a.say("%s", redact.Text(diff))
			}
		}
	}
	if o.dryRun {
		a.say("Nothing was changed.")
		return false, nil
	}
	if len(plans) > 0 && !o.yes {
		if err := a.confirm("Make these changes?"); err != nil {
			return false, err
		}
	}
	for _, plan := range plans {
		if err := plan.Apply(); err != nil {
			return false, err
		}
	}
	return true, nil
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

func (a *app) initCommand() *cobra.Command {
	var o setupOptions
	return a.setupFlags(&cobra.Command{
		Use: "init [HOST...]", Short: "Connect ctxkeel to your agents",
		RunE: func(_ *cobra.Command, args []string) error { return a.install(args, &o) },
	}, &o, "also trust this project, and keep its memory files in it")
}

func (a *app) install(args []string, o *setupOptions) error {
	adapters, err := a.chosenHosts(args)
	if err != nil {
		return err
	}
	if len(adapters) == 0 && !o.project {
		return fmt.Errorf("found no agent to set up; name one of %s", strings.Join(a.HostNames(), ", "))
	}
	if exe, _ := os.Executable(); len(adapters) > 0 && strings.Contains(exe, "go-build") && !o.dryRun {
		a.warn(errors.New("this binary is temporary, so hooks will work only once ctxkeel is on PATH; use `go install ./cmd/ctxkeel`"))
	}
	plans, next, refused := a.plan(adapters, a.journal().Install)
	if o.project {
		plan, err := a.journal().Install([]setup.Edit{projectEdit(a.Dir)})
		if err != nil {
			return err
		}
		if len(plan.Changes) > 0 {
			plans = append(plans, plan)
		}
	}
	if applied, err := a.apply(plans, o); !applied {
		return errors.Join(refused, err)
	}
	if o.project {
		if err := a.Trust(a.Dir); err != nil {
			return err
		}
		a.say("%s is a trusted workspace.", a.Dir)
	}
	switch {
	case len(plans) > 0:
		a.say("Done. `ctxkeel doctor` checks that it works, and `ctxkeel uninstall` undoes it.")
	case refused == nil && len(adapters) > 0:
		a.say("Already set up; nothing to change.")
	}
	for _, step := range next {
		a.say("Next: %s", step)
	}
	return refused
}

func (a *app) uninstallCommand() *cobra.Command {
	var o setupOptions
	return a.setupFlags(&cobra.Command{
		Use: "uninstall [HOST...]", Short: "Undo init, keeping your notes and later edits",
		RunE: func(_ *cobra.Command, args []string) error { return a.uninstall(args, &o) },
	}, &o, "stop trusting this project; hosts are then changed only if named")
}

func (a *app) uninstall(args []string, o *setupOptions) error {
	adapters, err := a.chosenHosts(args)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		if adapters = a.Hosts; o.project {
			adapters = nil
		}
	}
	plans, _, refused := a.plan(adapters, a.journal().Uninstall)
	if o.project {
		plan, err := a.journal().Uninstall([]setup.Edit{projectEdit(a.Dir)})
		if err != nil {
			return err
		}
		if len(plan.Changes) > 0 {
			plans = append(plans, plan)
		}
	}
	if applied, err := a.apply(plans, o); !applied {
		return errors.Join(refused, err)
	}
	if o.project {
		refused = errors.Join(refused, a.Distrust(a.Dir))
	}
	if len(plans) > 0 {
		a.say("Done. Your notes are untouched, in their workspaces and in %s", a.Store.Data)
	} else if refused == nil {
		a.say("Nothing to remove.")
	}
	return refused
}
