package cli

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/worker"
)

func configCommand(a *app) *cobra.Command {
	return a.report(gaugeFlags(a, &cobra.Command{
		Long: "Show the settings in force here, and where each comes from.\n\nTo change one, edit ~/.config/ctxkeel/config.toml, or .ctxkeel.toml in a project.",
		Use:  "config", Short: "Show the settings in force here, and where each comes from", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			project := stateFolder(a)
			values, ignored := project.Config.Values(), project.Config.Ignored
			err := a.emit(map[string]any{
				"settings": values, "ignored": append([]string{}, ignored...), "file": a.engine.Projects.SettingsPath(),
				"memory": project.Folder().Root, "trusted": project.Trusted, "data": a.engine.Store.Data, "cache": a.engine.Store.Cache,
			}, func() {
				var rows [][]string
				for _, value := range values {
					shown, _ := json.Marshal(value.Value)
					text := printable(strings.Replace(string(shown), "null", "(found out)", 1))
					if source := a.paint(faint, a.short(value.Source)); len(text) > 40 {
						rows = append(rows, []string{printable(value.Key), text + "  " + source})
					} else {
						rows = append(rows, []string{printable(value.Key), text, source})
					}
				}
				table(a.out, rows)
				a.say("\nYour settings go in %s\nThis project's memory files are in %s", a.engine.Projects.SettingsPath(), project.Folder().Root)
				if len(ignored) > 0 {
					a.say("Ignored until you trust this project with `ctxkeel init --project`: %s", strings.Join(ignored, ", "))
				}
			})
			return errors.Join(err, project.ConfigErr)
		},
	}))
}

func tidyCommand(a *app) *cobra.Command {
	var (
		archive bool
		days    int
	)
	cmd := &cobra.Command{
		Use: "tidy", Short: "List old memory files, and delete expired spills", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if days < 1 {
				return misused("--days must be at least 1")
			}
			deleted, err := worker.Upkeep(cmd.Context(), a.engine)
			a.warn(err)
			stale := []string{}
			for _, folder := range stateFolder(a).Folders() {
				old, err := folder.Stale(a.engine.Now(), time.Duration(days)*24*time.Hour)
				if err == nil && archive && len(old) > 0 {
					err = folder.Archive(cmd.Context(), old)
				}
				if stale = append(stale, old...); err != nil {
					return err
				}
			}
			return a.emit(map[string]any{"stale": stale, "archived": archive, "expired": append([]string{}, deleted...)}, func() {
				for _, path := range stale {
					a.say("%s", path)
				}
				switch files := prose.Count(len(stale), "memory file"); {
				case archive:
					a.say("Moved %s to memory/archive.", files)
				case len(stale) > 0:
					a.say("%s older than %d days; --archive moves them to memory/archive.", files, days)
				default:
					a.say("No memory file is older than %d days.", days)
				}
				if len(deleted) > 0 {
					a.say("Deleted %s of spilled output and unused rescue copies.", prose.Count(len(deleted), "expired file"))
				}
			})
		},
	}
	cmd.Flags().BoolVar(&archive, "archive", false, "move the old files to memory/archive")
	cmd.Flags().IntVar(&days, "days", 30, "the age from which a file is old")
	return a.report(cmd)
}
