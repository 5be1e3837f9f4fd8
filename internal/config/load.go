package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/ctxkeel/ctxkeel/internal/core/policy"
	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/splice"
)

// maxFile is the largest settings file that is read, in bytes.
const maxFile = 256 << 10

// maxMarks bounds keys, their parts and their nesting, far above any real file's. The parser takes quadratic time in them.
const maxMarks = 3000

// maxErrors is how many wrong settings of one file are named.
const maxErrors = 20

// source is one settings file.
type source struct {
	path    string
	doc     []byte
	reach   reach
	applied [][]string
	wrong   int
}

// Load reads the settings. The Config is always usable; the error names each setting that was skipped.
func Load(from Sources) (*Config, error) {
	c := defaults()
	c.flags = from.Flags
	errs := c.read(&source{path: from.User, reach: userOnly}, from)
	if from.Project != "" {
		project := &source{path: filepath.Join(from.Project, ProjectFile), reach: advisory}
		if from.Trusted {
			project.reach = trustedProject
		}
		errs = append(errs, c.read(project, from)...)
	}
	return c, errors.Join(append(errs, c.check()...)...)
}

func (c *Config) read(src *source, from Sources) []error {
	stat := os.Stat
	if src.reach != userOnly { // a link in a clone could point at any file
		stat = os.Lstat
	}
	info, err := stat(src.path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || src.path == "":
		return nil
	case err != nil:
		return []error{err}
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return []error{fmt.Errorf("%s: must be a regular file of at most %d KiB", src.path, maxFile>>10)}
	}
	raw, err := os.ReadFile(src.path)
	if err != nil {
		return []error{err}
	}
	src.doc = prose.Decode(raw)
	if err := splice.CheckTOML(src.doc, maxMarks); err != nil {
		return []error{fmt.Errorf("%s: %w", src.path, err)}
	}
	var table map[string]any
	if err := toml.Unmarshal(src.doc, &table); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return []error{fmt.Errorf("%s:%d: %w", src.path, line, err)}
		}
		return []error{fmt.Errorf("%s: %w", src.path, err)}
	}
	c.sources = append(c.sources, src)
	return c.walk(src, from, nil, table)
}

func (c *Config) walk(src *source, from Sources, parent []string, table map[string]any) (errs []error) {
	const deepest = 3
	names := sortedKeys(table)
	for _, name := range names {
		key := normal(append(slices.Clone(parent), name))
		if inner, ok := table[name].(map[string]any); ok && len(key) < deepest && key[0] != "alerts" {
			errs = append(errs, c.walk(src, from, key, inner)...)
		} else if err := c.apply(src, from, key, table[name]); err != nil {
			if src.wrong++; src.wrong <= maxErrors {
				errs = append(errs, fmt.Errorf("%s: %s %w", src.place(key), dotted(key), err))
			}
		}
	}
	return errs
}

// normal folds the letter case of a key. A model's name is the provider's, and stays as it is.
func normal(key []string) []string {
	for i := range key {
		if i != 1 || key[0] != "models" {
			key[i] = strings.ToLower(key[i])
		}
	}
	return key
}

func (c *Config) apply(src *source, from Sources, key []string, value any) error {
	f := c.field(key)
	switch name := dotted(key); {
	case f.set == nil:
		return fmt.Errorf("is not a setting; here there are %s", strings.Join(siblings(key), ", "))
	case key[0] == "hosts" && !slices.Contains(from.Hosts, key[1]):
		return fmt.Errorf("names no host; there are %s", strings.Join(from.Hosts, ", "))
	case name == "git" && plain(value) == GitPush, name == "rules_files" && leavesProject(value):
		f.reach = userOnly
	case name == "git" && plain(value) == GitCommit, name == "mode" && (plain(value) == string(policy.Strict) || plain(value) == string(policy.Observe)):
		f.reach = trustedProject
	}
	switch {
	case f.reach == userOnly && src.reach != userOnly:
		return fmt.Errorf("cannot have this value in a project, whose files arrive with a clone; put it in %s", from.User)
	case f.reach > src.reach:
		c.Ignored = append(c.Ignored, dotted(key))
		return nil
	}
	if err := f.set(value); err != nil {
		return err
	}
	c.Advisory = c.Advisory || f.reach == advisory && src.reach == advisory
	src.applied = append(src.applied, key)
	return nil
}

func leavesProject(value any) bool {
	var paths []string
	_ = words(&paths).set(value) // a wrong type is reported when the setting is applied
	return slices.ContainsFunc(paths, func(path string) bool { return !filepath.IsLocal(path) || strings.HasPrefix(path, "~") })
}

// siblings lists the settings that may stand where key does.
func siblings(key []string) []string {
	switch {
	case len(key) > 1 && (key[0] == "hosts" || key[0] == "models"):
		return routeKeys()
	case len(key) > 1 && key[0] == "profiles":
		return profileKeys()
	}
	var inside []string
	top := []string{}
	for _, known := range fixedKeys() {
		if top = append(top, known[0]); len(known) > 1 && known[0] == key[0] {
			inside = append(inside, known[1])
		}
	}
	if inside != nil {
		return inside
	}
	return append(slices.Compact(top), "hosts", "models", "profiles", "channels")
}

// check finds settings that are wrong only together.
func (c *Config) check() (errs []error) {
	blame := func(key []string, format string, args ...any) {
		if len(errs) == maxErrors {
			return
		}
		for _, src := range slices.Backward(c.sources) {
			if line := src.line(key); line > 0 {
				errs = append(errs, fmt.Errorf("%s: %s %s", src.place(key), dotted(key), fmt.Sprintf(format, args...)))
				return
			}
		}
	}
	for _, channel := range sortedKeys(c.channels) {
		if c.profiles[*c.channels[channel]] == nil {
			blame([]string{"channels", channel}, "names no profile; there are %s", strings.Join(c.Profiles(), ", "))
		}
	}
	for _, name := range c.Profiles() {
		levels := c.profiles[name].Levels
		for i, higher := range levels[1:] {
			if lower := levels[i]; higher.Share > 0 && lower.Share > higher.Share || higher.Tokens > 0 && lower.Tokens > higher.Tokens {
				blame([]string{"profiles", name}, "starts %s at %s, above %s at %s", policy.Level(i+1), lower, policy.Level(i+2), higher)
			}
		}
	}
	return errs
}

func (s *source) place(key []string) string { return s.path + ":" + strconv.Itoa(s.line(key)) }

// line finds the line that sets most of key, or 0.
func (s *source) line(key []string) int {
	var (
		parser     unstable.Parser
		table      []string
		line, best int
	)
	parser.Reset(s.doc)
	for parser.NextExpression() {
		node := parser.Expression()
		var path []string
		var at unstable.Range
		for parts := node.Key(); parts.Next(); {
			path, at = append(path, string(parts.Node().Data)), parts.Node().Raw
		}
		if node.Kind == unstable.KeyValue {
			path = slices.Concat(table, path)
		} else {
			table = path
		}
		if shared := min(len(path), len(key)); shared > best && slices.Equal(normal(path)[:shared], key[:shared]) {
			line, best = parser.Shape(at).Start.Line, shared
		}
	}
	return line
}

func dotted(key []string) string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if strings.Trim(part, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			parts[i] = strconv.Quote(part)
		}
	}
	return strings.Join(parts, ".")
}

func sortedKeys[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }
