//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
)

// corpus deals out the lines of real transcripts, round and round. Each round gets ids of
// its own, and each line a time, since a reader may skip what it has seen.
type corpus struct {
	lines [][]byte
	next  int
	field *regexp.Regexp
}

func readCorpus(dir string) *corpus {
	sources, err := filepath.Glob(filepath.Join(dir, "*.jsonl*"))
	if len(sources) == 0 {
		check(errors.Join(err, fmt.Errorf("no transcripts in %s", dir)))
	}
	c := &corpus{field: regexp.MustCompile(`"(uuid|parentUuid|requestId|sessionId|timestamp|id|cwd)": ?"[^"]*"`)}
	for _, source := range sources {
		check(host.Lines(context.Background(), source, func(line []byte) error {
			c.lines = append(c.lines, append(bytes.Clone(bytes.TrimSpace(line)), '\n'))
			return nil
		}))
	}
	return c
}

// write makes the nth transcript in dir from the next lines. Its agent works in cwd, or else where it really did.
func (c *corpus) write(dir, cwd string, n, size int, clock time.Time) {
	var out []byte
	id := fmt.Sprintf("%08x-0000-4000-8000-000000000000", n)
	for ; len(out) < size; c.next++ {
		clock = clock.Add(time.Millisecond)
		out = append(out, c.field.ReplaceAllFunc(c.lines[c.next%len(c.lines)], func(match []byte) []byte {
			switch isCwd := bytes.HasPrefix(match, []byte(`"cwd"`)); {
			case bytes.HasPrefix(match, []byte(`"sessionId"`)):
				return fmt.Appendf(nil, `"sessionId":%q`, id)
			case bytes.HasPrefix(match, []byte(`"timestamp"`)):
				return fmt.Appendf(nil, `"timestamp":%q`, clock.UTC().Format(stampLayout))
			case isCwd && cwd != "":
				return fmt.Appendf(nil, `"cwd":%q`, cwd)
			case isCwd || bytes.Contains(match, []byte("toolu_")):
				return match
			}
			return fmt.Appendf(nil, `%s%x"`, match[:len(match)-1], c.next/len(c.lines))
		})...)
	}
	path := filepath.Join(dir, id+".jsonl")
	check(errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, out, 0o600), os.Chtimes(path, clock, clock)))
}

// skipToPrompt passes over the rest of the turn, since a session begins with a person's message.
func (c *corpus) skipToPrompt() {
	for range c.lines {
		var record struct {
			Type    string
			IsMeta  bool
			Message struct{ Content string }
		}
		if json.Unmarshal(c.lines[c.next%len(c.lines)], &record) == nil && record.Type == "user" && !record.IsMeta {
			return
		}
		c.next++
	}
}

// writeHome gives a home folder its transcripts. A single one has the size. Many have it as their
// median, in a log-normal spread, over twelve projects and with one every five hours.
func writeHome(corpusDir, home string, files, size int) {
	const sigma, projects, apart = 1.6, 12, 5 * time.Hour
	c, latest := readCorpus(corpusDir), time.Now().Add(-time.Hour)
	if files == 1 {
		c.write(filepath.Join(home, ".claude", "projects", "-bench"), "", 0, size, latest)
		return
	}
	for n, rank := range rand.New(rand.NewPCG(1, 1)).Perm(files) {
		name := fmt.Sprint("project", n%projects)
		cwd := filepath.Join(home, name)
		check(os.MkdirAll(filepath.Join(cwd, ".git"), 0o700))
		check(os.WriteFile(filepath.Join(cwd, "CLAUDE.md"), []byte("- Never force-push to main.\n- Use pnpm, not npm.\n- Do not edit files in vendor/.\n"), 0o600))
		deviation := math.Sqrt2 * math.Erfinv(2*(float64(rank)+0.5)/float64(files)-1)
		c.skipToPrompt()
		c.write(filepath.Join(home, ".claude", "projects", "-"+name), cwd, n, int(float64(size)*math.Exp(sigma*deviation)), latest.Add(-time.Duration(n)*apart))
	}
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
