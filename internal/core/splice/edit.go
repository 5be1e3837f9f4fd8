// Package splice edits another program's settings, in JSON or TOML.
//
// An adapter describes its changes as Edits, which package install carries out.
// The editors splice bytes, so comments, key order, indentation, line endings and a
// byte order mark all stay. They refuse a file that does not parse, is over 32 MiB
// or nests JSON more than 200 deep.
package splice

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Product marks a setting as ours where no journal says so.
const Product = "ctxkeel"

// Edit is one change to one file.
type Edit struct {
	Path string
	// About says what the change is, such as "hooks and status line".
	About string
	// Optional means that sessions are protected without it.
	Optional bool
	// Add returns doc with the change made. doc is nil if the file does not exist.
	// Adding twice is adding once, and an older form of the change is replaced.
	Add func(doc []byte) ([]byte, error)
	// Remove returns doc without the change, keeping all else. Nil deletes the file.
	Remove func(doc []byte) ([]byte, error)

	// Restore, if set, stands in for Remove when the file's earlier content is
	// known, and puts back what Add replaced.
	Restore func(doc, original []byte) ([]byte, error)
}

// AsOptional marks an edit as Optional.
func (e Edit) AsOptional() Edit {
	e.Optional = true
	return e
}

// File is the edit that writes a file that is wholly ours.
func File(path, about string, content []byte) Edit {
	return Edit{
		Path:    path,
		About:   about,
		Add:     func([]byte) ([]byte, error) { return content, nil },
		Remove:  func([]byte) ([]byte, error) { return nil, nil },
		Restore: func(_, original []byte) ([]byte, error) { return original, nil },
	}
}

// Member is the edit that sets one member of a JSON, JSONC or JSON5 file. Removal
// leaves a value that the user has since changed, unless it bears our name.
func Member(path, about string, value any, keys ...string) Edit {
	restore := func(doc, original []byte) ([]byte, error) {
		now, err := Get(doc, keys...)
		if err != nil {
			return nil, err
		}
		ours, err := marshal(value)
		if err != nil {
			return nil, err
		}
		if now == nil || !sameJSON(now, ours) && Mentions(slices.Concat(now, []byte(strings.Join(keys, " ")))) == 0 {
			return doc, nil
		}
		if earlier, err := Get(original, keys...); err == nil && earlier != nil {
			return Set(doc, earlier, keys...)
		}
		return Delete(doc, keys...)
	}
	return Edit{
		Path:    path,
		About:   about,
		Add:     func(doc []byte) ([]byte, error) { return Set(doc, value, keys...) },
		Remove:  func(doc []byte) ([]byte, error) { return restore(doc, nil) },
		Restore: restore,
	}
}

// Items is the edit that adds strings to a list in a JSON file. Removal leaves those that the user had there before.
func Items(path, about string, items []string, keys ...string) Edit {
	listed := func(doc []byte) (list []any, err error) {
		raw, err := Get(doc, keys...)
		if raw != nil && json.Unmarshal(raw, &list) != nil {
			err = fmt.Errorf("%s is not a list", strings.Join(keys, "."))
		}
		return list, err
	}
	restore := func(doc, original []byte) ([]byte, error) {
		theirs, _ := listed(original)
		return Filter(doc, func(raw json.RawMessage) bool {
			var item string
			return json.Unmarshal(raw, &item) == nil && slices.Contains(items, item) && !slices.Contains(theirs, any(item))
		}, keys...)
	}
	return Edit{
		Path:  path,
		About: about,
		Add: func(doc []byte) ([]byte, error) {
			list, err := listed(doc)
			for _, item := range items {
				if err == nil && !slices.Contains(list, any(item)) {
					doc, err = Append(doc, item, keys...)
				}
			}
			return doc, err
		},
		Remove:  func(doc []byte) ([]byte, error) { return restore(doc, nil) },
		Restore: restore,
	}
}

// Mentions counts how often text bears our name.
func Mentions(text []byte) int { return bytes.Count(bytes.ToLower(text), []byte(Product)) }
