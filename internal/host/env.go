package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Env is the user's environment, passed as a value so that tests never see a real one.
type Env struct {
	Home   string
	Getenv func(string) string
}

// Dir returns the folder that the variable names or, failing that, the path under Home.
func (e Env) Dir(variable string, underHome ...string) string {
	dir := e.Getenv(variable)
	if strings.HasPrefix(variable, "XDG_") && !filepath.IsAbs(dir) {
		dir = "" // as the standard says; it would lead into whatever project we run in
	}
	return cmp.Or(dir, filepath.Join(e.Home, filepath.Join(underHome...)))
}

// Exists reports whether there is a file or folder at any of the paths.
func Exists(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

// IsOff reports whether a setting that is on by default has been turned off.
func IsOff(setting *bool) bool { return setting != nil && !*setting }

// ReadSettings hands decode the content of the file at path, if there is a regular file there.
func ReadSettings(path string, decode func(doc []byte) error) error {
	doc, err := disk.Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, disk.ErrIrregular) {
		return nil
	}
	if err != nil {
		return err
	}
	return decode(doc)
}

// DecodeFile is [splice.Decode] for the file at path. Where there is no regular file, v is left alone.
func DecodeFile(path string, v any) error {
	return ReadSettings(path, func(doc []byte) error {
		if err := splice.Decode(doc, v); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
}
