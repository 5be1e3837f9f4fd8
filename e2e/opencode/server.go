package opencode

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

const password = "dummy"

// A server is one run of `opencode serve`.
type server struct {
	rig     *rig.Rig
	process *rig.Process
	url     string
}

// start runs the host until owner's test ends.
func (s *server) start(owner *rig.Rig, v2 bool) {
	s.rig.T.Helper()
	s.process = owner.Start("opencode", "serve", "--hostname", "127.0.0.1", "--port", "0")
	s.rig.Await("the server", func() bool {
		if s.process.Exited() {
			s.rig.T.Fatalf("opencode exited:\n%s", s.process.Stderr())
		}
		_, rest, _ := strings.Cut(s.process.Stdout(), "listening on ")
		var whole bool
		s.url, _, whole = strings.Cut(rest, "\n")
		return whole
	})
	if v2 {
		s.url += "/api"
		s.rig.Await("the service", func() bool {
			return !bytes.Contains(s.call(http.MethodGet, "/session", nil), []byte("service_starting"))
		})
	}
}

// pending waits for a list to hold something, and gives the path of that.
func (s *server) pending(path string) string {
	s.rig.T.Helper()
	var id []byte
	s.rig.Await("an entry in "+path, func() bool {
		_, id, _ = bytes.Cut(s.call(http.MethodGet, path, nil), []byte(`[{"id":"`))
		id, _, _ = bytes.Cut(id, []byte(`"`))
		return len(id) > 0
	})
	return path + "/" + string(id)
}

// post gives the answer whatever its status, since a refused prompt is an error to the host.
func (s *server) post(path string, body object) []byte {
	s.rig.T.Helper()
	encoded, _ := json.Marshal(body) // strings only
	return s.call(http.MethodPost, path, encoded)
}

func (s *server) call(method, path string, body []byte) []byte {
	s.rig.T.Helper()
	ctx, cancel := context.WithTimeout(s.rig.T.Context(), s.rig.Timeout)
	defer cancel()
	response := s.send(ctx, method, path, body)
	defer response.Close()
	answer, err := io.ReadAll(response)
	if err != nil {
		s.rig.T.Fatalf("read %s: %v", path, err)
	}
	return answer
}

func (s *server) send(ctx context.Context, method, path string, body []byte) io.ReadCloser {
	s.rig.T.Helper()
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		s.rig.T.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth("opencode", password)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.rig.T.Fatalf("%v\n%s", err, s.process.Stderr())
	}
	return response.Body
}

// notices is what the host's stream of events has announced, over all its runs.
type notices struct {
	mu   sync.Mutex
	told []string
	// created lists the sessions.
	created []string
}

func (n *notices) collect(events io.ReadCloser) {
	defer events.Close()
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var event struct {
			Type             string
			Properties, Data struct{ Message, SessionID string }
		}
		if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data:")), &event) == nil {
			n.mu.Lock()
			switch event.Type {
			case "tui.toast.show", "rpc.ctxkeel.notice":
				n.told = append(n.told, event.Properties.Message+event.Data.Message)
			case "session.created":
				n.created = append(n.created, event.Properties.SessionID+event.Data.SessionID)
			}
			n.mu.Unlock()
		}
	}
}
