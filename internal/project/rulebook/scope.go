package rulebook

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/pattern"

	"github.com/ctxkeel/ctxkeel/internal/core/rules/written"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

const maxPatterns = 256

// scopeOf returns the patterns under "paths", a list or one string with commas.
func scopeOf(text string) ([]string, error) {
	matter, _ := written.FrontMatter(text)
	// Only this key is parsed: a description beside it is often not valid YAML.
	matter = regexp.MustCompile(`(?m)^paths:.*(\n([ \t#-].*)?$)*`).FindString(matter)
	// People leave patterns unquoted, though YAML gives * and { other meanings.
	matter = regexp.MustCompile(`(?m)^(paths: +|\s*- +)([*{].*?) *$`).ReplaceAllString(matter, `$1'$2'`)
	if matter == "" {
		return nil, nil
	}
	var fields struct{ Paths any }
	if err := yaml.Unmarshal([]byte(matter), &fields); err != nil {
		return nil, fmt.Errorf("paths in front matter: %w", err)
	}
	list, ok := fields.Paths.([]any)
	if !ok && fields.Paths != nil {
		list = []any{fields.Paths}
	}
	var patterns []string
	for _, entry := range list {
		patterns = alternatives(patterns, "{"+fmt.Sprint(entry)+"}")
	}
	return patterns, nil
}

// alternatives appends the patterns that a glob's braces stand for.
func alternatives(patterns []string, glob string) []string {
	open := strings.IndexByte(glob, '{')
	var choices []string
	for i, from, depth := open, open+1, 0; open >= 0 && i < len(glob); i++ {
		switch glob[i] {
		case '{':
			depth++
		case ',':
			if depth == 1 {
				choices, from = append(choices, glob[from:i]), i+1
			}
		case '}':
			if depth--; depth > 0 {
				continue
			}
			for _, choice := range append(choices, glob[from:i]) {
				if len(patterns) < maxPatterns && len(glob) <= 4096 {
					patterns = alternatives(patterns, glob[:open]+strings.TrimSpace(choice)+glob[i+1:])
				}
			}
			return patterns
		}
	}
	return append(patterns, glob)
}

// matchesAny reports whether a pattern, read from dir, names a path or a folder above one.
func matchesAny(patterns []string, dir string, paths []string) bool {
	for _, glob := range patterns {
		expr, err := pattern.Regexp(strings.Trim(strings.TrimPrefix(glob, "./"), "/"), pattern.Filenames|pattern.GlobLeadingDot)
		if err != nil {
			continue
		}
		re, err := regexp.Compile("^(?:" + expr + ")(?:/|$)")
		if err != nil {
			continue
		}
		for _, path := range paths {
			if rel, ok := disk.Below(dir, path); ok && re.MatchString(filepath.ToSlash(rel)) {
				return true
			}
		}
	}
	return false
}
