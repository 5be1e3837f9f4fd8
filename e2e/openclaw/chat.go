package openclaw

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

// A Chat is one conversation with the bot: a Discord channel, the owner's direct
// messages, or a web chat.
type Chat struct {
	// Key is the session's key.
	Key string

	rig     *rig.Rig
	gateway *Gateway
	channel string
}

// Channel opens a new Discord channel.
func (g *Gateway) Channel(r *rig.Rig) Chat {
	id := g.Discord.newChannel()
	return Chat{Key: "agent:main:discord:channel:" + id, rig: r, gateway: g, channel: id}
}

// Direct is the owner's direct messages.
func (g *Gateway) Direct(r *rig.Rig) Chat {
	return Chat{Key: "agent:main:main", rig: r, gateway: g, channel: directChannel}
}

// Web opens a new web chat.
func (g *Gateway) Web(r *rig.Rig) Chat {
	return Chat{Key: "agent:main:web-" + strings.ToLower(rand.Text()), rig: r, gateway: g}
}

// A Message is what somebody sends. The web chat is always the owner's.
type Message struct {
	From, Text string
	PNGs       [][]byte
	// Forward, Embed and File are somebody else's text, sent in each of Discord's ways.
	Forward, Embed, File string
}

// A Turn is what followed from one message.
type Turn struct {
	Requests mock.Log
	Reply    string
}

// Last is the turn's final request for the conversation itself.
func (t Turn) Last() mock.Request { return t.Requests.Of(mock.Main).Last() }

// Say sends the owner's text, with the model's replies lined up.
func (c Chat) Say(text string, replies ...mock.Reply) Turn {
	c.rig.T.Helper()
	return c.Send(Message{From: Owner, Text: text}, replies...)
}

// Send waits for the bot's answer to a message.
func (c Chat) Send(message Message, replies ...mock.Reply) (turn Turn) {
	c.rig.T.Helper()
	c.gateway.Model.Queue(replies...)
	send := c.onDiscord
	if c.channel == "" {
		send = c.onWeb
	}
	var err error
	turn.Requests = c.gateway.Model.During(func() { turn.Reply, err = send(message) })
	if err != nil {
		c.rig.T.Fatalf("send %.60q: %v", message.Text, err)
	}
	return turn
}

func (c Chat) onDiscord(message Message) (reply string, err error) {
	c.rig.T.Helper()
	id, err := c.gateway.Discord.send(c.channel, message)
	if err != nil {
		return "", err
	}
	c.rig.Await(fmt.Sprintf("the answer to %.60q", message.Text), func() bool {
		posts := c.gateway.Discord.Posts(func(p Post) bool { return p.ReplyTo == id })
		for _, post := range posts {
			reply += post.Text
		}
		return len(posts) > 0
	})
	return reply, nil
}

func (c Chat) onWeb(message Message) (reply string, err error) {
	run := rand.Text()
	attachments := []object{}
	for _, image := range message.PNGs {
		attachments = append(attachments, object{"type": "image", "mimeType": "image/png", "fileName": "picture.png", "content": image})
	}
	params := object{"sessionKey": c.Key, "message": message.Text, "idempotencyKey": run, "attachments": attachments}
	_, err = c.gateway.call("chat.send", params, func(f frame) bool {
		var event struct {
			RunID, State, ErrorMessage string
			Message                    struct{ Content []struct{ Text string } }
		}
		if f.Event != "chat" || json.Unmarshal(f.Payload, &event) != nil || event.RunID != run {
			return false
		}
		reply = event.ErrorMessage
		for _, block := range event.Message.Content {
			reply += block.Text
		}
		return event.State == "final" || event.State == "error"
	})
	return reply, err
}

// Notices lists what the bot has posted in a Discord chat other than answers.
func (c Chat) Notices() (texts []string) {
	for _, post := range c.gateway.Discord.Posts(func(p Post) bool { return p.Channel == c.channel && p.ReplyTo == "" }) {
		texts = append(texts, post.Text)
	}
	return texts
}

// History is what the web chat shows, as JSON.
func (c Chat) History() string {
	c.rig.T.Helper()
	history, err := c.gateway.call("chat.history", object{"sessionKey": c.Key}, nil)
	if err != nil {
		c.rig.T.Fatal(err)
	}
	return string(history)
}

// Compact has the host compact the session, once its turn is over.
func (c Chat) Compact() {
	c.rig.T.Helper()
	var answer json.RawMessage
	var err error
	c.rig.Await("the turn to end", func() bool {
		answer, err = c.gateway.call("sessions.compact", object{"key": c.Key}, nil)
		return err == nil || !strings.Contains(err.Error(), "retry")
	})
	var result struct{ Compacted bool }
	if err != nil || json.Unmarshal(answer, &result) != nil || !result.Compacted {
		c.rig.T.Fatalf("compact %s: %s %v", c.Key, answer, err)
	}
}
