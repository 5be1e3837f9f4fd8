package storage

import (
	"errors"
	"os"
	"strings"
	"time"
)

const firedSuffix = ".last"

// MarkFired notes that a host has called a hook.
func (s Store) MarkFired(hostName, hook string, now time.Time) error {
	name := strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || r == ':' {
			return '_'
		}
		return r
	}, hook)
	return Touch(s.Path(Fired, hostName, name+firedSuffix), now)
}

// Firings says when a host last called each hook that it has ever called.
func (s Store) Firings(hostName string) map[string]time.Time {
	entries, _ := os.ReadDir(s.Path(Fired, hostName))
	firings := map[string]time.Time{}
	for _, entry := range entries {
		if hook, ok := strings.CutSuffix(entry.Name(), firedSuffix); ok {
			firings[hook] = Touched(s.Path(Fired, hostName, entry.Name()))
		}
	}
	return firings
}

// ForgetFirings makes it as if a host had called no hook.
func (s Store) ForgetFirings(hostName string) (err error) {
	for hook := range s.Firings(hostName) {
		err = errors.Join(err, os.Remove(s.Path(Fired, hostName, hook+firedSuffix)))
	}
	return err
}
