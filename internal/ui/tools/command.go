package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/engine"
	"github.com/ctxkeel/ctxkeel/internal/storage/notes"
)

const commandHelp = "/ctxkeel status shows how full this session is. The owner also has /ctxkeel pin RULE, unpin RULE, compress and handoff."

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
		return chatStatus(s.Report()), nil
	case word != "compress" && word != "handoff" && (word != "pin" && word != "unpin" || rest == ""):
		return commandHelp, nil
	case c.author.Guest:
		return "", errOwnerOnly
	}
	switch word {
	case "pin":
		_, err := s.Scribe().Remember(ctx, notes.Entry{Kind: notes.KindRule, Text: rest, Author: engine.AuthorName(c.author), Pinned: true})
		return "Pinned. It comes back after every compaction and fresh start here.", err
	case "unpin":
		gone, err := s.Scribe().Forget(ctx, rest, c.author)
		return "Unpinned: " + gone.Text, err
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

func chatStatus(r *engine.Report) string {
	if r.Context.Tokens == nil {
		return r.Advice
	}
	return fmt.Sprintf("%s of %s tokens (%.0f%%), level %s; request %s with %s. %s",
		r.Context.Shown(prose.Grouped), prose.Grouped(r.Context.Window), r.Share()*100, r.Level,
		prose.Size(engine.Or(r.Request.Bytes)), prose.Count(r.Request.Images, "image"), r.Advice)
}
