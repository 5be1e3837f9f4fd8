package mock

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif" // decoders for image dimensions
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"slices"
	"strings"
)

// Kind says why a host sent a request.
type Kind string

// The kinds of request.
const (
	Main     Kind = "main"      // a step of the conversation
	Summary  Kind = "summary"   // a compaction
	Side     Kind = "side"      // a title or the like
	SubAgent Kind = "sub-agent" // a step of a sub-agent's conversation
)

// SubAgentMark goes in the task that a script hands to a sub-agent. It marks
// that sub-agent's requests on hosts that do not label them.
const SubAgentMark = "SUB-AGENT-TASK"

// The mock's tokenizer.
const (
	BytesPerToken = 4
	imageTokens   = 1600
)

// A Request is one call to the model, in no protocol's terms.
type Request struct {
	// Set by the protocol.
	Kind      Kind
	Model     string
	Stream    bool
	CountOnly bool // the host only wants Tokens; such a request is not logged
	System    string
	Messages  []Message
	Tools     []string // names of the tools offered
	ToolBytes int      // size of their definitions
	// Marked is Messages up to the last block that the host asks to have cached, where it can ask.
	Marked []Message

	// Set by the server.
	Number   int // position in the log, from 1
	Path     string
	Header   http.Header
	Body     []byte
	Text     string   // the system prompt and every message, call and result
	LastUser string   // the text sent since the model last spoke, without results
	Results  []Result // the results sent since the model last spoke
	Images   []Image
	Tokens   int
	Bytes    int
	Status   int    // 0 while the script is deciding
	Refusal  string // the error's message, when Status is not 200
	Reply    Reply
}

// Assistant is the role of the model's own messages.
const Assistant = "assistant"

// A Message is one entry of a request's history.
type Message struct {
	Role    string // Assistant, or the protocol's word for anybody else
	Text    string
	Calls   []Call
	Results []Result
	Images  []Image // those inside Results too
}

// A Call is the model's use of a tool.
type Call struct {
	ID    string // the server makes one up if a script leaves it empty
	Name  string
	Input any // encoded as JSON
}

// A Result is a host's answer to a Call.
type Result struct {
	ID      string
	Text    string
	IsError bool
}

// An Image is a picture in a request. One that does not decode has no dimensions.
type Image struct {
	Bytes         int // as base64
	Width, Height int
}

// measureImage describes a base64-encoded picture.
func measureImage(encoded string) Image {
	config, _, _ := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	return Image{Bytes: len(encoded), Width: config.Width, Height: config.Height}
}

// Has reports whether the model can read text anywhere in the request.
func (r Request) Has(text string) bool { return strings.Contains(r.Text, text) }

// Refused reports whether the request was answered with an error.
func (r Request) Refused() bool { return r.Status >= http.StatusBadRequest }

// measure fills in what follows from the fields that the protocol set.
func (r *Request) measure() {
	var all, last bytes.Buffer
	line := func(b *bytes.Buffer, text string) {
		if text != "" {
			b.WriteString(text + "\n")
		}
	}
	line(&all, r.System)
	for _, m := range r.Messages {
		for _, result := range m.Results {
			line(&all, result.Text)
		}
		line(&all, m.Text)
		for _, call := range m.Calls {
			line(&all, call.Name+" "+string(encode(call.Input)))
		}
		r.Images = append(r.Images, m.Images...)
		if m.Role == Assistant {
			last.Reset()
			r.Results = nil
			continue
		}
		line(&last, m.Text)
		r.Results = append(r.Results, m.Results...)
	}
	r.Text, r.LastUser = all.String(), strings.TrimSuffix(last.String(), "\n")
	r.Bytes = len(r.Body)
	r.Tokens = (len(r.Text)+r.ToolBytes)/BytesPerToken + len(r.Images)*imageTokens
	if r.Kind == Main && r.opensWith(SubAgentMark) {
		r.Kind = SubAgent
	}
}

// opensWith reports whether text was sent before the model first spoke.
func (r *Request) opensWith(text string) bool {
	first := slices.IndexFunc(r.Messages, func(m Message) bool {
		return m.Role == Assistant || strings.Contains(m.Text, text)
	})
	return first >= 0 && r.Messages[first].Role != Assistant
}

// A Log is a list of requests, oldest first.
type Log []Request

// Of keeps the requests of one kind.
func (l Log) Of(kind Kind) Log { return l.Where(func(r Request) bool { return r.Kind == kind }) }

// Refused keeps the requests that were answered with an error.
func (l Log) Refused() Log { return l.Where(Request.Refused) }

// Where keeps the requests that keep accepts.
func (l Log) Where(keep func(Request) bool) Log {
	return slices.DeleteFunc(slices.Clone(l), func(r Request) bool { return !keep(r) })
}

// Last returns the newest request, or the zero Request if there is none.
func (l Log) Last() Request {
	if len(l) == 0 {
		return Request{}
	}
	return l[len(l)-1]
}
