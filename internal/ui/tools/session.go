package tools

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/rules/written"
	"github.com/ctxkeel/ctxkeel/internal/project/rulebook"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

func health(_ context.Context, c *call) (any, error) {
	if c.session == nil {
		return nil, errNoSession
	}
	report := c.session.Report()
	if c.inGroup() {
		report.Path, report.Workspace = "", nil
	}
	return report, nil
}

func remember(ctx context.Context, c *call) (any, error) {
	args := struct{ Text, Kind string }{Kind: notes.KindDecision}
	if err := c.decode(&args); err != nil {
		return nil, err
	}
	places, err := c.places()
	if err != nil {
		return nil, err
	}
	entry := notes.Entry{Kind: args.Kind, Text: args.Text, Author: "agent", ByAgent: true, Origin: "tool", At: c.engine.Now()}
	if c.session != nil {
		_, err = c.session.Scribe().Remember(ctx, entry)
	} else {
		_, err = places.Pins[0].Remember(ctx, entry)
	}
	if args.Kind == notes.KindRule {
		return "Kept as your note. To make it a standing rule, the user sends a message that starts with `pin:`.", err
	}
	return "Kept.", err
}

func rules(_ context.Context, c *call) (any, error) {
	var args struct{ File, Text string }
	if err := c.decode(&args); err != nil {
		return nil, err
	}
	places, err := c.places()
	if err != nil {
		return nil, err
	}
	project := c.project()
	var files []written.File
	if c.session != nil {
		files, _ = c.session.RulesFiles()
	} else {
		files, _ = project.RulesFiles(c.engine.Dir)
	}
	if args.File != "" {
		// Any other file is the host's to read, with its permissions.
		i := slices.IndexFunc(files, func(f written.File) bool {
			return f.Path == args.File || project.Shown(f.Path) == filepath.Clean(args.File)
		})
		if i < 0 {
			return nil, fmt.Errorf("%s is not one of this session's rules files", args.File)
		}
		verdict, err := rulebook.Verify(files[i].Path, args.Text)
		return map[string]any{"holds": verdict.Holds, "line": verdict.Line, "excerpt": verdict.Excerpt}, err
	}
	return cmp.Or(brief.ActiveRules(append(project.Quoted(written.Critical(files)), places.Pinned()...)), "There are no rules files or pinned rules here."), nil
}

func handoff(ctx context.Context, c *call) (any, error) {
	var args struct{ Save bool }
	if err := c.decode(&args); err != nil {
		return nil, err
	}
	if _, err := c.places(); err != nil || c.session == nil {
		return nil, cmp.Or(err, errNoSession)
	}
	if !args.Save {
		return brief.Handoff(c.session.Material()), nil
	}
	if c.author.Guest {
		return nil, errOwnerOnly
	}
	path, err := c.session.Scribe().SaveHandoff(ctx)
	if c.inGroup() {
		return "The handoff is saved. A fresh session in this chat resumes from it.", err
	}
	return "The handoff is saved in " + path + ". A fresh session here resumes from it.", err
}
