package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/brief"
	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

const commandHelp = "/ctxkeel status shows how full this session is. The owner also has /ctxkeel pin RULE, forget TEXT, anchor (what would be restored), checkpoint, compress and handoff."

// command answers /ctxkeel in a chat.
func command(ctx context.Context, c *call) (any, error) {
	var args struct{ Text string }
	if err := c.decode(&args); err != nil {
		return nil, err
	}
	if c.session == nil {
		return nil, errNoSession
	}
	text := strings.TrimSpace(args.Text)
	word, _, _ := strings.Cut(strings.ReplaceAll(text, "\n", " "), " ")
	reply, err := c.obey(ctx, strings.ToLower(word), strings.TrimSpace(text[len(word):]))
	return "ctxkeel: " + prose.Defuse(reply), err
}

func (c *call) obey(ctx context.Context, word, rest string) (string, error) {
	s := c.session
	switch {
	case word == "" || word == "status":
		return policy.ForReaders(s.State.Facts, chatStatus(s.Report())), nil
	case !slices.Contains([]string{"anchor", "checkpoint", "compress", "handoff"}, word) &&
		(!slices.Contains([]string{"pin", "unpin", "forget"}, word) || rest == ""):
		return commandHelp, nil
	case c.author.Guest:
		return "", errOwnerOnly
	}
	switch word {
	case "pin":
		_, err := s.Scribe().Remember(ctx, notes.Entry{Kind: notes.KindRule, Text: rest, Author: engine.AuthorName(c.author), Pinned: true})
		return "Pinned. It comes back after every compaction and fresh start here.", err
	case "unpin", "forget":
		gone, err := s.Scribe().Forget(ctx, rest, c.author)
		return "Withdrawn: " + gone.Text, err
	case "anchor":
		return preview(s), nil
	case "checkpoint":
		_, err := s.Scribe().SaveCheckpoint(ctx)
		return "A checkpoint is saved.", err
	case "compress":
		summary, err := s.Scribe().Compress(ctx)
		if !summary.Written {
			return "This level's summary is saved already.", err
		}
		return "A summary, the rules and the task state are saved.", err
	}
	_, err := s.Scribe().SaveHandoff(ctx)
	return "A handoff is saved. After " + s.Info.Traits.ResetCommand + ", the work resumes from it.", err
}

// preview shows what would be restored now. A group reads the answer, so it gets nothing from the owner's files.
func preview(s *engine.Session) string {
	material := s.Material()
	if s.State.Facts.Group {
		material.Rules, material.Dropped = nil, nil
	}
	anchor := brief.Anchor(material)
	if anchor == "" {
		return "There is nothing to restore yet."
	}
	// The last line tells the model what to do next.
	return "This would be restored now. /ctxkeel forget TEXT withdraws a line.\n" + anchor[:max(strings.LastIndexByte(anchor, '\n'), 0)]
}

func chatStatus(r *engine.Report) string {
	if r.Context.Tokens == nil {
		return r.Advice
	}
	return fmt.Sprintf("%s of %s tokens (%.0f%%), level %s; request %s with %s. %s",
		r.Context.Shown(prose.Grouped), prose.Grouped(r.Context.Window), r.Share()*100, r.Level,
		prose.Size(engine.Or(r.Request.Bytes)), prose.Count(r.Request.Images, "image"), r.Advice)
}
