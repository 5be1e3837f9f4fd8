package claude

import (
	"bytes"
	"cmp"
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/redact"
	"github.com/ctxkeel/ctxkeel/internal/host"
)

// sparse is a reader for [host.Cursor.Sparse]. Nine lines in ten are the steps of a turn. Of those it parses the first
// call and the first edit, which show what kind of turn it was, the last step, which has the answer and the size,
// and any that may name a secret.
type sparse struct {
	*reader
	called, edited bool
	// watched is the calls whose results may hold secrets.
	watched []string
	*backlog
	// thread is how a line says that it belongs to this session.
	thread string
}

// backlog is the latest line of each sort, not yet parsed.
type backlog struct {
	held   [resultLine + 1][]byte
	parser fastjson.Parser
}

// A list reads hundreds of sessions, and would otherwise grow a backlog for each.
var backlogs sync.Pool

// The sorts of line in one step, in their order.
const (
	wordsLine = iota
	callLine
	resultLine
)

func readSparsely(ctx context.Context, r *reader) error {
	s := &sparse{reader: r, backlog: host.Spare[backlog](&backlogs), thread: `Sidechain":` + strconv.FormatBool(r.subagent)}
	defer backlogs.Put(s.backlog)
	defer s.catchUp()
	return host.ReadPrunedJSONL(ctx, r.path, r.cursor, func(record *fastjson.Value) {
		s.catchUp()
		s.parsed(record)
	}, s.prune)
}

// prune goes by marks near a line's start, each cut to begin with a rare byte. A line that lacks them is parsed.
func (s *sparse) prune(kind, line []byte) []byte {
	const reach = 768
	switch string(kind) {
	case "", "user", "assistant", "attachment", "system", "queue-operation", "api-request-route":
	case "progress":
		return s.reader.prune(kind, line)
	case "last-prompt":
		if !bytes.Contains(line, []byte(`xplicit":true`)) {
			return nil
		}
	default:
		return nil
	}
	head := line[:min(len(line), reach)]
	has := func(mark string) bool { return bytes.Contains(head, []byte(mark)) }
	isEdit := func() bool { return has(`Edit","input"`) || has(`Write","input"`) }
	var block []byte // the rest of the line, from within its first block's first key
	if at := bytes.Index(head, []byte(`[{"t`)); at >= 0 {
		block = line[at+len(`[{"t`):]
	}
	opens := func(mark string) bool { return bytes.HasPrefix(block, []byte(mark)) }
	switch isCall := opens(`ype":"tool_use"`); {
	case !has(s.thread):
	case opens(`ool_use_id":"`) && s.resultMayTeach(block):
		return withoutDetails(line)
	case opens(`ool_use_id":"`) && !has(deniedOpening):
		s.hold(resultLine, withoutDetails(line))
		return nil
	case isCall && (s.callMayTeach(block) || !s.called || !s.edited && isEdit()):
		s.called, s.edited = true, s.edited || isEdit()
		s.hold(wordsLine, nil)
		return line
	case isCall, opens(`ype":"thinking"`):
		s.hold(callLine, line)
		return nil
	case has(`hment":{"type":"`):
		if !has(`queued_command"`) && !has(`{"type":"model"`) {
			return nil
		}
	case opens(`ype":"text"`) && has(`"role":"assistant"`) && !has("<synthetic>") && !namesSecret(host.Peek(block, `"text":"`, redact.ScreenedWords)):
		s.hold(wordsLine, line)
		return nil
	}
	s.called, s.edited = false, false
	return line
}

// callMayTeach reports whether [redact.Known.Screen] could learn a secret from a call or its result. A title must not repeat one.
func (s *sparse) callMayTeach(block []byte) bool {
	const longestPath, longestID = 1 << 10, 64
	command := host.Peek(block, `mmand":"`, redact.ScreenedCommand)
	file := host.Peek(block, `_path":"`, longestPath)
	if redact.AboutSettings(command) || redact.AboutSettings(file[strings.LastIndexAny(file, `/\`)+1:]) {
		s.watched = append(s.watched, host.Peek(block, `"id":"`, longestID))
		return true
	}
	return namesSecret(command)
}

func (s *sparse) resultMayTeach(block []byte) bool {
	const longestID, escaped = 64, 2 * redact.ScreenedResult
	if len(s.watched) > 0 && strike(&s.watched, host.Peek(block, `_id":"`, longestID)) {
		return true
	}
	output := cmp.Or(host.Peek(block, `content":"`, escaped), host.Peek(block, `"text":"`, escaped))
	return len(output) <= redact.ScreenedResult && namesSecret(output)
}

func namesSecret(text string) bool { return redact.Text(text) != text }

// hold keeps a line in place of the last of its sort, and of those that followed that.
func (s *sparse) hold(sort int, line []byte) {
	for i := sort; i < len(s.held); i++ {
		s.held[i] = s.held[i][:0]
	}
	s.held[sort] = append(s.held[sort], line...)
}

// parsed notices a last reply that comes out of order. It may repeat a line that was passed over, so only a full reading can tell.
func (s *sparse) parsed(record *fastjson.Value) {
	if record.Exists("message", "usage") {
		s.cursor.Doubtful = host.Time(record, "timestamp").Before(s.Latest)
	}
	s.record(record)
}

func (s *sparse) catchUp() {
	for _, line := range s.held {
		if len(line) == 0 {
			continue
		}
		if record, err := host.Parse(&s.parser, line); err == nil {
			s.parsed(record)
		}
	}
	s.hold(wordsLine, nil)
}
