package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/project"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
	"github.com/ctxkeel/ctxkeel/internal/worker/backup"
)

// checkProjects checks the project that the command runs in, and those of recent sessions.
func (e *exam) checkProjects(ctx context.Context, reports []*engine.Report) {
	here := e.engine.Projects.At(e.engine.Dir)
	projects := map[string]*project.Project{here.Dir: here}
	for _, r := range reports {
		if p := projects[r.Project.Dir]; p == nil || !p.Hosted {
			projects[r.Project.Dir] = r.Project
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(projects)) {
		e.checkSettings(projects[dir])
		e.checkTrust(projects[dir])
		e.checkMemory(projects[dir])
		e.checkBackup(ctx, projects[dir])
	}
}

func (e *exam) checkSettings(p *project.Project) {
	if p.ConfigErr != nil {
		for line := range strings.Lines(p.ConfigErr.Error()) {
			e.fail("setting", "", strings.TrimSpace(line), "correct it; until then it is skipped")
		}
	}
	if p.Config.Mode != policy.Observe {
		return
	}
	for _, value := range p.Config.Values() {
		if value.Key == "mode" {
			e.fail("observe", "", value.Source+`: the mode is "observe", so nothing is saved, restored or blocked`, `remove that line, or set mode = "protect"`)
		}
	}
}

func (e *exam) checkTrust(p *project.Project) {
	ignored := slices.Clone(p.Config.Ignored)
	if pins := p.UntrustedPins(); len(pins) > 0 {
		ignored = append(ignored, prose.Count(len(pins), "pinned rule"))
	}
	if len(ignored) > 0 {
		e.warn("trust", "", fmt.Sprintf("%s is not trusted, so these are ignored: %s", p.Dir, strings.Join(ignored, ", ")),
			"read its "+config.ProjectFile+" and memory/durable-state.md, then run there: ctxkeel init --project")
	}
}

func (e *exam) checkMemory(p *project.Project) {
	for _, folder := range p.Folders() {
		_, stateErr := folder.ReadState()
		_, durableErr := folder.Entries()
		_, listErr := folder.Files()
		for _, file := range []struct {
			path string
			err  error
		}{{folder.StatePath(), stateErr}, {folder.DurablePath(), durableErr}, {folder.Root, listErr}} {
			if err := file.err; err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, notes.ErrNotes) {
				e.fail("memory", "", fmt.Sprintf("%s cannot be read: %v", file.path, err), "correct the file or move it aside; until then it is not restored")
			}
		}
	}
	if p.Workspace {
		if err := probe(p.Main()); err != nil {
			e.fail("folder", "", fmt.Sprintf("no summary can be saved in %s: %v", p.Main(), err), "make it writable")
		}
	}
}

func (e *exam) checkBackup(ctx context.Context, p *project.Project) {
	if p.GitMode() == config.GitOff {
		return
	}
	const orOff = `, or set git = "off"`
	switch err := backup.Check(ctx, p.Main()); {
	case errors.Is(err, backup.ErrNoRepository):
		e.warn("backup", "", p.Dir+" is in no git repository, so its memory files are not backed up", "run `git init "+host.Quote(p.Dir)+"`"+orOff)
	case errors.Is(err, backup.ErrBusy):
		e.warn("backup", "", fmt.Sprintf("the git backup of %s is waiting: %v", p.Dir, err), "finish the work under way there, on a branch")
	case err != nil:
		e.warn("backup", "", fmt.Sprintf("the git backup of %s cannot run: %v", p.Dir, err), "make `git status` work there"+orOff)
	}
}
