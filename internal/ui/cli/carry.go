package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/work"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/willow"
	"github.com/ctxkeel/ctxkeel/internal/worker"
)

// draft is a brief, and what was done with it.
type draft struct {
	Session string `json:"session"`
	Text    string `json:"text"`
	// Path is null until the draft is saved.
	Path      *string `json:"path"`
	Command   string  `json:"command,omitzero"`
	Submitted bool    `json:"submitted,omitzero"`
}

type anchorJSON struct {
	draft
	Items []anchorItem `json:"items"`
}

type anchorItem struct {
	*work.Item
	// Shown says that the anchor's text holds it.
	Shown bool `json:"shown"`
}

// itemsOf lists what the anchor shows, and what people said that it does not, so that its status can be seen.
func itemsOf(w *work.Work, shown []*work.Item) []anchorItem {
	items := []anchorItem{}
	for _, item := range w.Items {
		if isShown := slices.Contains(shown, item); isShown || item.Voice == work.Owner || item.Status != work.Live {
			items = append(items, anchorItem{item, isShown})
		}
	}
	return items
}

func anchorCommand(a *app) *cobra.Command {
	return a.report(&cobra.Command{
		Use: "anchor [SESSION]", Short: "Print what would be restored after a compaction now", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.view(cmd.Context(), args)
			if err != nil {
				return err
			}
			material, d := s.Material(), draft{Session: s.Ref.ID}
			var shown []*work.Item
			d.Text, shown = brief.AnchorItems(material)
			return a.emit(anchorJSON{d, itemsOf(material.Work(), shown)}, func() {
				if d.Text == "" {
					a.note("There is nothing to restore yet.")
				} else {
					a.say("%s", d.Text)
				}
			})
		},
	})
}

func compressCommand(a *app) *cobra.Command {
	return a.report(gaugeFlags(a, &cobra.Command{
		Use: "compress [SESSION]", Short: "Append the summary that is due to the daily file", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ref, err := a.find(cmd.Context(), args)
			if err != nil {
				return err
			}
			var summary engine.Summary
			err = a.engine.Edit(cmd.Context(), ref, func(s *engine.Session) (err error) {
				a.warn(s.Project.ConfigErr)
				summary, err = s.Scribe().Compress(cmd.Context())
				return err
			})
			if err != nil {
				return err
			}
			if a.woken.Swap(false) { // nobody is in a hurry, and the user should hear of a failed backup
				a.warn(worker.Drain(cmd.Context(), a.engine))
			}
			return a.emit(summary, func() {
				switch {
				case summary.Written:
					a.say("Wrote the %s summary to %s", summary.Level, summary.Path)
				case summary.Path != "":
					a.say("This cycle's %s summary is already in %s", summary.Level, summary.Path)
				default:
					a.say("The %s summary was left to summary.command.", summary.Level)
				}
			})
		},
	}))
}

// drafted writes a brief and, if save is not nil, saves it.
func drafted(ctx context.Context, a *app, args []string, write func(*brief.Material) string, save func(engine.Scribe, context.Context) (string, error)) (*engine.Session, draft, error) {
	s, err := a.view(ctx, args)
	if err != nil {
		return nil, draft{}, err
	}
	d := draft{Session: s.Ref.ID, Text: write(s.Material())}
	if save != nil {
		path, err := save(s.Scribe(), ctx)
		if err != nil {
			return nil, draft{}, err
		}
		d.Path = &path
	}
	return s, d, nil
}

func printDraft(a *app, d draft) error {
	return a.emit(d, func() {
		if d.Command != "" {
			a.note("The handoff is in %s. Start the other agent with:", *d.Path)
			a.say("%s", d.Command)
			return
		}
		if a.say("%s", d.Text); d.Path == nil {
			a.note("\nThis is a draft; --save keeps it.")
		} else {
			a.say("\nSaved to %s", *d.Path)
		}
		if d.Submitted {
			a.say("The next task is in the queue.")
		}
	})
}

func checkpointCommand(a *app) *cobra.Command {
	var save bool
	cmd := &cobra.Command{
		Use: "checkpoint [SESSION]", Short: "Say in a paragraph where the work stands", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			keep := engine.Scribe.SaveCheckpoint
			if !save {
				keep = nil
			}
			_, d, err := drafted(cmd.Context(), a, args, brief.Checkpoint, keep)
			if err != nil {
				return err
			}
			return printDraft(a, d)
		},
	}
	cmd.Flags().BoolVar(&save, "save", false, "keep it in memory/context")
	return a.report(cmd)
}

func handoffCommand(a *app) *cobra.Command {
	var (
		save, submit bool
		to           string
	)
	cmd := &cobra.Command{
		Use: "handoff [SESSION]", Short: "Write what another session or agent needs to carry on", Args: cobra.MaximumNArgs(1),
		Example: "  ctxkeel handoff --save\n  ctxkeel handoff --to codex",
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := a.engine.Hosts.Named(to)
			if to != "" && err != nil {
				return misuse{err}
			}
			keep := engine.Scribe.SaveHandoff
			if !save && !submit {
				keep = nil
			}
			s, d, err := drafted(cmd.Context(), a, args, brief.Handoff, keep)
			if err != nil {
				return err
			}
			if submit {
				if err := submitTask(cmd.Context(), s); err != nil {
					return fmt.Errorf("the handoff is saved in %s, but was not submitted: %w", *d.Path, err)
				}
				d.Submitted = true
			}
			if to != "" {
				path, command, err := s.Scribe().HandOver(target)
				if d.Path, d.Command = cmp.Or(d.Path, &path), command; err != nil {
					return err
				}
			}
			return printDraft(a, d)
		},
	}
	cmd.Flags().BoolVar(&save, "save", false, "keep it in memory/handoffs, for the next session here to resume")
	cmd.Flags().BoolVar(&submit, "submit", false, "save it, and send the next task to the queue in the settings")
	cmd.Flags().StringVar(&to, "to", "", "print the command that continues the work in this `host`")
	return a.report(cmd)
}

func submitTask(ctx context.Context, s *engine.Session) error {
	queue := s.Project.Config.Queue
	if len(queue.Command)+len(queue.MCP) == 0 {
		return errors.New("set queue.command or queue.mcp")
	}
	return willow.Submit(ctx, queue, brief.NextStep(s.Material()))
}
