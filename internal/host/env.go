package host

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
