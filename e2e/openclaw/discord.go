package openclaw

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
)

type object = map[string]any

// The accounts on the mock Discord.
const (
	Owner  = "600000000000000001"
	Member = "600000000000000002"
	Third  = "600000000000000003"

	bot   = "100000000000000001"
	guild = "200000000000000001"
)

// A Post is a message from the bot.
type Post struct {
	Channel, Text string
	// ReplyTo is the id of the message that it answers, if it answers one.
	ReplyTo string
}

// Discord is as much of Discord's REST API, gateway socket and file store as the host's plugin uses.
type Discord struct {
	URL string

	mu       sync.Mutex
	socket   *websocket.Conn
	sequence int
	lastID   int64
	channels map[string]object
	files    map[string][]byte
	posts    []Post
}

func newDiscord(tb testing.TB) *Discord {
	const epoch = 1420070400000 // an id holds its time, and the host drops stale messages
	d := &Discord{channels: map[string]object{}, files: map[string][]byte{}, lastID: (time.Now().UnixMilli() - epoch) << 22}
	mux := http.NewServeMux()
	answer := func(pattern string, body func(*http.Request) any) {
		method, path, _ := strings.Cut(pattern, " ")
		mux.HandleFunc(method+" /api/v10"+path, func(w http.ResponseWriter, r *http.Request) {
			d.mu.Lock()
			defer d.mu.Unlock()
			mock.WriteJSON(w, http.StatusOK, body(r))
		})
	}
	none := func(*http.Request) any { return []object{} }
	answer("GET /users/@me", func(*http.Request) any { return account(bot) })
	answer("GET /users/@me/guilds", func(*http.Request) any { return []object{server()} })
	answer("POST /users/@me/channels", func(*http.Request) any { return d.channels[directChannel] })
	answer("GET /oauth2/applications/@me", func(*http.Request) any { return object{"id": bot, "flags": 1 << 18} })
	answer("GET /gateway/bot", func(*http.Request) any {
		limit := object{"total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 1}
		return object{"url": d.socketURL(), "shards": 1, "session_start_limit": limit}
	})
	answer("GET /applications/", none)
	answer("PUT /applications/", none)
	answer("GET /guilds/{id}", func(*http.Request) any { return server() })
	answer("GET /channels/{id}", func(r *http.Request) any { return d.channels[r.PathValue("id")] })
	answer("GET /channels/{id}/messages", none)
	answer("POST /channels/{id}/messages", d.receive)
	mux.HandleFunc("/api/v10/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("/attachments/", func(w http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		file := d.files[r.URL.Path]
		d.mu.Unlock()
		_, _ = w.Write(file)
	})
	mux.HandleFunc("/socket/", d.serveSocket)
	listener := httptest.NewServer(mux)
	tb.Cleanup(listener.Close)
	d.URL = listener.URL
	d.channels[directChannel] = object{"id": directChannel, "type": 1, "recipients": []object{account(Owner)}}
	return d
}

const directChannel = "400000000000000001"

func account(id string) object {
	name := map[string]string{bot: "bot", Owner: "Olga", Member: "Ben", Third: "Tess"}[id]
	return object{"id": id, "username": name, "global_name": name, "discriminator": "0", "bot": id == bot}
}

func server() object {
	all := object{"id": guild, "name": "test", "owner_id": Owner}
	for _, list := range []string{"roles", "channels", "threads", "members", "emojis", "presences", "voice_states"} {
		all[list] = []object{}
	}
	return all
}

func (d *Discord) socketURL() string { return "ws" + strings.TrimPrefix(d.URL, "http") + "/socket/" }

func (d *Discord) newID() string {
	d.lastID++
	return strconv.FormatInt(d.lastID, 10)
}

func (d *Discord) receive(r *http.Request) any {
	var body struct {
		Content   string
		Reference struct {
			ID string `json:"message_id"`
		} `json:"message_reference"`
	}
	_ = json.NewDecoder(r.Body).Decode(&body) // an upload is kept as an empty post
	d.posts = append(d.posts, Post{Channel: r.PathValue("id"), Text: body.Content, ReplyTo: body.Reference.ID})
	return object{"id": d.newID(), "channel_id": r.PathValue("id"), "content": body.Content, "author": account(bot)}
}

func (d *Discord) serveSocket(w http.ResponseWriter, r *http.Request) {
	const opHeartbeat, opIdentify, opResume, opHello, opAck = 1, 2, 6, 10, 11
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	err = wsjson.Write(r.Context(), socket, object{"op": opHello, "d": object{"heartbeat_interval": 120_000}})
	for err == nil {
		var frame struct{ Op int }
		err = wsjson.Read(r.Context(), socket, &frame)
		d.mu.Lock()
		switch frame.Op {
		case opHeartbeat:
			err = wsjson.Write(r.Context(), socket, object{"op": opAck})
		case opIdentify, opResume:
			d.socket = socket
			err = d.dispatch("READY", object{
				"v": 10, "user": account(bot), "session_id": d.newID(), "resume_gateway_url": d.socketURL(),
				"guilds": []object{{"id": guild, "unavailable": true}}, "application": object{"id": bot},
			})
			if err == nil {
				err = d.dispatch("GUILD_CREATE", server())
			}
		}
		if err != nil && d.socket == socket {
			d.socket = nil
		}
		d.mu.Unlock()
	}
}

func (d *Discord) dispatch(event string, data object) error {
	d.sequence++
	return wsjson.Write(context.Background(), d.socket, object{"op": 0, "s": d.sequence, "t": event, "d": data})
}

func (d *Discord) connected() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.socket != nil
}

func (d *Discord) newChannel() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	id := d.newID()
	d.channels[id] = object{"id": id, "type": 0, "guild_id": guild, "name": "room"}
	return id
}

// send delivers a message to the bot, and returns its id.
func (d *Discord) send(channel string, m Message) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	attachments := []object{}
	attach := func(name, kind string, content []byte) {
		id := d.newID()
		path := "/attachments/" + id + "/" + name
		d.files[path] = content
		attachments = append(attachments, object{"id": id, "filename": name, "content_type": kind, "size": len(content), "url": d.URL + path})
	}
	for _, image := range m.PNGs {
		attach("picture.png", "image/png", image)
	}
	if m.File != "" {
		attach("notes.txt", "text/plain", []byte(m.File))
	}
	id := d.newID()
	message := object{
		"id": id, "type": 0, "channel_id": channel, "author": account(m.From), "content": m.Text,
		"timestamp": time.Now().UTC().Format(time.RFC3339Nano), "attachments": attachments,
		"embeds": []object{}, "mentions": []object{}, "mention_roles": []string{}, "mention_everyone": false,
	}
	if m.Embed != "" {
		message["embeds"] = []object{{"type": "rich", "description": m.Embed}}
	}
	if m.Forward != "" {
		message["message_snapshots"] = []object{{"message": object{"content": m.Forward, "embeds": []object{}, "attachments": []object{}}}}
	}
	if channel != directChannel {
		message["guild_id"], message["member"] = guild, object{"roles": []string{}}
	}
	if d.socket == nil {
		return "", http.ErrServerClosed
	}
	return id, d.dispatch("MESSAGE_CREATE", message)
}

// Posts lists the bot's messages that keep accepts.
func (d *Discord) Posts(keep func(Post) bool) []Post {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.posts), func(p Post) bool { return !keep(p) })
}
