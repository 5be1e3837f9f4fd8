//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

// writeTranscripts repeats the corpus to size. Every repeat gets ids and times of
// its own, since a reader may skip what it has seen.
func writeTranscripts(corpus, dir string, files, size int) error {
	sources, err := filepath.Glob(filepath.Join(corpus, "*.jsonl*"))
	if len(sources) == 0 {
		return errors.Join(err, fmt.Errorf("no transcripts in %s", corpus))
	}
	var lines [][]byte
	for _, source := range sources {
		err = errors.Join(err, host.Lines(context.Background(), source, func(line []byte) error {
			lines = append(lines, append(bytes.Clone(bytes.TrimSpace(line)), '\n'))
			return nil
		}))
	}
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	field := regexp.MustCompile(`"(uuid|parentUuid|requestId|sessionId|timestamp|id)": ?"[^"]*"`)
	clock, next := time.Now().Add(-time.Hour).UTC(), 0
	for n := range files {
		id := fmt.Sprintf("00000000-0000-4000-8000-%012d", n)
		file, err := os.Create(filepath.Join(dir, id+".jsonl"))
		if err != nil {
			return err
		}
		out := bufio.NewWriter(file)
		for written := 0; written < size; next++ {
			clock = clock.Add(time.Millisecond)
			line := field.ReplaceAllFunc(lines[next%len(lines)], func(match []byte) []byte {
				switch {
				case bytes.HasPrefix(match, []byte(`"sessionId"`)):
					return fmt.Appendf(nil, `"sessionId":%q`, id)
				case bytes.HasPrefix(match, []byte(`"timestamp"`)):
					return fmt.Appendf(nil, `"timestamp":%q`, clock.Format(stampLayout))
				case bytes.Contains(match, []byte("toolu_")):
					return match
				}
				return fmt.Appendf(nil, `%s%x"`, match[:len(match)-1], next/len(lines))
			})
			written += len(line)
			_, _ = out.Write(line) // Flush reports it
		}
		if err := errors.Join(out.Flush(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

const stampLayout = "2006-01-02T15:04:05.000Z"

// session is a transcript that grows during a measurement.
type session struct {
	path, id string
	size     int64
	steps    int
}

func newSession(path string) *session {
	info, err := os.Stat(path)
	check(err)
	return &session{path: path, id: strings.TrimSuffix(filepath.Base(path), ".jsonl"), size: info.Size()}
}

func (s *session) restore() { check(os.Truncate(s.path, s.size)) }

func stepOutput() string { return strings.Repeat("ok  \texample.com/project/package\t0.012s\n", 50) }

// step appends a tool call with 2 KB of output, and gives a payload with the extra fields.
func (s *session) step(fields string) string {
	s.steps++
	now := time.Now().UTC()
	common := func(kind string, at time.Time) string {
		return fmt.Sprintf(`{"type":%q,"uuid":"%s-%d","sessionId":%q,"version":"2.1.358","timestamp":%q`, kind, kind, s.steps, s.id, at.Format(stampLayout))
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND, 0)
	check(err)
	_, err = fmt.Fprintf(file, `%s,"requestId":"req_%[2]d","message":{"id":"msg_%[2]d","role":"assistant","model":"claude-sonnet-4-6","content":[{"type":"tool_use","id":"toolu_%[2]d","name":"Bash","input":{"command":"go test ./p%[2]d"}}],"usage":{"input_tokens":3,"cache_read_input_tokens":%d,"output_tokens":40}}}
%s,"message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%[2]d","content":%[5]q}]}}
`, common("assistant", now), s.steps, 60_000+50*s.steps, common("user", now.Add(time.Millisecond)), stepOutput())
	check(errors.Join(err, file.Close()))
	home := filepath.Dir(filepath.Dir(filepath.Dir(filepath.Dir(s.path))))
	return fmt.Sprintf(`{"session_id":%q,"transcript_path":%q,"cwd":%[3]q,"workspace":{"current_dir":%[3]q,"project_dir":%[3]q},"tool_use_id":"toolu_%d",%s}`,
		s.id, s.path, home, s.steps+1, fields)
}
