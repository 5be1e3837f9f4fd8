// Package alert delivers a notice to a Discord, Slack or JSON webhook, or to a
// command. What it sends is redacted and can mention nobody, and its errors
// never hold a webhook's address, which is a secret.
package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
)

// ErrRefused marks an error that sending again cannot mend.
var ErrRefused = errors.New("refused")

// An Alert is one notice. Chat services show Text alone.
type Alert struct {
	ID      string    `json:"id"` // the same at every attempt, so a receiver can drop repeats
	Host    string    `json:"host"`
	Session string    `json:"session"`
	Channel string    `json:"channel"`
	Level   string    `json:"level"`
	Kind    string    `json:"kind"`
	Text    string    `json:"text"`
	At      time.Time `json:"at"`
}

const (
	formatVersion  = 1
	commandTimeout = 30 * time.Second

	discordLimit = 2000 // longer content is rejected
	slackLimit   = 4000 // longer text is split or cut
	jsonLimit    = 16000
)

// Send delivers a to t, retrying a webhook that is busy or down. It can take
// minutes unless ctx ends first, so it must not run inside a hook.
func Send(ctx context.Context, t config.Target, a Alert) error {
	return send(ctx, t, a, sleep)
}

func send(ctx context.Context, t config.Target, a Alert, pause pauseFunc) error {
	kind := strings.ToLower(t.Kind)
	body, err := encode(kind, a)
	if err != nil {
		return fmt.Errorf("alert %w: %w", ErrRefused, err)
	}
	if kind == "command" {
		err = run(ctx, t.Command, body)
	} else {
		err = post(ctx, kind, t.URL, body, pause)
	}
	if err != nil {
		return fmt.Errorf("%s alert: %w", kind, err)
	}
	return nil
}

func encode(kind string, a Alert) ([]byte, error) {
	text := safe(a.Text)
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("no text")
	}
	switch kind {
	case "discord":
		const suppressEmbeds = 1 << 2
		return json.Marshal(map[string]any{
			"content":          fit(text, discordLimit, escapeDiscord),
			"allowed_mentions": map[string]any{"parse": []string{}},
			"flags":            suppressEmbeds,
		})
	case "slack":
		return json.Marshal(map[string]any{
			"text":         fit(text, slackLimit, escapeSlack),
			"mrkdwn":       false,
			"unfurl_links": false,
			"unfurl_media": false,
		})
	case "json", "command":
		a.Text = fit(text, jsonLimit, func(r rune) string { return string(r) })
		a.Session, a.Channel = safe(a.Session), safe(a.Channel)
		return json.Marshal(struct {
			Version int `json:"version"`
			Alert
		}{formatVersion, a})
	}
	// The kind is not quoted: it may be an address in the wrong field.
	return nil, errors.New("kind must be discord, slack, json or command")
}

func run(ctx context.Context, command []string, body []byte) error {
	if len(command) == 0 {
		return fmt.Errorf("%w: no command is set", ErrRefused)
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = bytes.NewReader(append(body, '\n'))
	cmd.WaitDelay = time.Second
	// Its output is dropped, since it may repeat an address that it posts to.
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		// Nor is it named: a whole command line may stand in its place.
		return fmt.Errorf("%w: %w; give the program and each argument as separate items", ErrRefused, errors.Unwrap(err))
	default:
		return err
	}
}
