package claude

import (
	"bytes"
	"context"
	"strconv"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

// sparse is a reader for [host.Cursor.Sparse]. Four lines in five are steps between one thing said and the next.
// Of those it parses a turn's first call and first edit, which show what kind of turn it was, and the last, which has the size.
type sparse struct {
	*reader
	called, edited bool
	// step and result are the latest such lines, not yet parsed.
	step, result []byte
	parser       fastjson.Parser
	// thread is how a line says that it belongs to this session.
	thread []byte
}

func readSparsely(ctx context.Context, r *reader) error {
	s := &sparse{reader: r, thread: strconv.AppendBool([]byte(`Sidechain":`), r.subagent)}
	defer s.catchUp()
	return host.ReadPrunedJSONL(ctx, r.path, r.cursor, func(record *fastjson.Value) {
		s.catchUp()
		r.record(record)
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
	_, block, _ := bytes.Cut(head, []byte(`[{"t`))
	opens := func(mark string) bool { return bytes.HasPrefix(block, []byte(mark)) }
	switch isCall := opens(`ype":"tool_use"`); {
	case !bytes.Contains(head, s.thread):
	case opens(`ool_use_id":"`) && !has(deniedOpening):
		s.result = append(s.result[:0], withoutDetails(line)...)
		return nil
	case isCall && (!s.called || !s.edited && isEdit()):
		s.called, s.edited = true, isEdit()
		s.drop()
		return line
	case isCall, opens(`ype":"thinking"`):
		s.drop()
		s.step = append(s.step, line...)
		return nil
	case has(`hment":{"type":"`):
		if !has(`queued_command"`) && !has(`{"type":"model"`) {
			return nil
		}
	case opens(`ype":"text"`) && has(`"role":"assistant"`) && !has("<synthetic>"):
		s.drop()
		return line
	}
	s.called, s.edited = false, false
	return line
}

func (s *sparse) drop() { s.step, s.result = s.step[:0], s.result[:0] }

func (s *sparse) catchUp() {
	for _, line := range [...][]byte{s.step, s.result} {
		if len(line) == 0 {
			continue
		}
		if record, err := host.Parse(&s.parser, line); err == nil {
			s.record(record)
		}
	}
	s.drop()
}
