package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/install"
)

func (e *exam) checkHosts(ctx context.Context) {
	for _, adapter := range e.Hosts {
		e.report.Hosts = append(e.report.Hosts, e.checkHost(ctx, adapter))
	}
	needed := e.Named || len(e.since) == 0 && !e.report.Scheduled
	for _, h := range e.report.Hosts {
		if h.SetUp == NotSetUp {
			e.add("setup", h.Name, host.Problem{What: h.Title + " is not set up, so no hook protects it", Fix: reinstall(h.Name), Warning: !needed})
		}
	}
	if needed && len(e.report.Hosts) == 0 {
		e.fail("setup", "", "found no agent", "run `ctxkeel init HOST`, with one of "+strings.Join(e.engine.Hosts.Names(), ", "))
	}
}

func reinstall(hostName string) string { return "run: ctxkeel init " + hostName }

func (e *exam) checkHost(ctx context.Context, adapter host.Adapter) Host {
	info := adapter.Info()
	state := Host{Name: info.Name, Title: info.Title, SetUp: ByInit, Hooks: []Hook{}}
	receipt, hasReceipt := ReadReceipt(e.engine.Store, info.Name)
	kit, installation, missing, err := e.installed(adapter, receipt)
	plugin, _ := adapter.(host.Pluggable)
	switch {
	case err != nil:
		e.fail("setup", info.Name, err.Error(), "correct the file, then "+reinstall(info.Name))
	case plugin != nil && plugin.PluginEnabled() && !plugin.HasOwnHooks():
		state.SetUp = ByPlugin
		if !onPath() {
			e.fail("binary", info.Name, "the plugin runs ctxkeel from PATH, where there is none", "put ctxkeel on PATH, or "+reinstall(info.Name))
		}
	case len(missing) > 0 && !hasReceipt && !e.leftTraces(installation.Edits):
		state.SetUp = NotSetUp
		return state
	default:
		e.checkBinary(info.Name, kit.Exe)
		for _, edit := range missing {
			what := fmt.Sprintf("missing or out of date in %s: %s", edit.Path, edit.About)
			e.add("setup", info.Name, host.Problem{What: what, Fix: reinstall(info.Name), Warning: edit.Optional})
		}
	}
	e.since[info.Name] = receipt.At
	for _, problem := range adapter.Check(ctx, kit) {
		e.add("host", info.Name, problem)
	}
	events := slices.Clone(installation.Hooks)
	for _, event := range slices.Sorted(maps.Keys(e.engine.Store.Firings(info.Name))) {
		if !slices.Contains(events, event) {
			events = append(events, event)
		}
	}
	for _, event := range events {
		state.Hooks = append(state.Hooks, Hook{Event: event, Fired: known(e.engine.Store.Firings(info.Name)[event])})
	}
	return state
}

// installed compares a host's settings with what init writes: for this binary, or
// for the copy that ran init, if that fits better.
func (e *exam) installed(adapter host.Adapter, receipt Receipt) (kit host.Kit, installation host.Setup, missing []splice.Edit, err error) {
	for i, exe := range slices.Compact([]string{e.Kit.Exe, cmp.Or(receipt.Exe, e.Kit.Exe)}) {
		candidate := e.Kit
		candidate.Exe = exe
		wanted, err := adapter.Setup(candidate)
		if err != nil {
			return e.Kit, wanted, nil, err
		}
		absent, err := install.Missing(wanted.Edits)
		if err != nil {
			return e.Kit, wanted, nil, err
		}
		if i == 0 || len(absent) < len(missing) {
			kit, installation, missing = candidate, wanted, absent
		}
	}
	return kit, installation, missing, nil
}

// leftTraces reports whether uninstall would find anything to remove.
func (e *exam) leftTraces(edits []splice.Edit) bool {
	plan, err := install.JournalIn(e.engine.Store).Uninstall(edits)
	return err == nil && len(plan.Changes) > 0
}

func (e *exam) checkBinary(hostName, exe string) {
	switch {
	case runs(exe):
	case onPath() && runtime.GOOS != "windows":
		e.warn("binary", hostName, exe+" is gone, so the hooks and tools fall back on the ctxkeel on PATH", reinstall(hostName))
	default:
		e.fail("binary", hostName, "the hooks run "+exe+", which is gone", reinstall(hostName))
	}
}

func runs(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func onPath() bool { return runs("ctxkeel") }
