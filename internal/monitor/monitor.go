// Package monitor is the one pipeline: lock a session, read what is new, fold it,
// decide, act and save. The command line, the hooks and every view are fronts over it.
//
// Start at [Monitor.Hook] for the hot path, and [Monitor.Reports] and [Monitor.View] for reading.
package monitor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/config"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/session"
	"github.com/ctxkeel/ctxkeel/internal/store"
)

// Monitor is one user's ctxkeel. It is safe for concurrent use.
type Monitor struct {
	Env   host.Env
	Hosts []host.Adapter
	Store store.Store
	Flags config.Flags
	// Dir is the folder that the command runs in.
	Dir string
	Now func() time.Time
	// Wake has [Monitor.Work] run soon, outside this process. It may be nil.
	Wake func()
	// Decided is given a hook's answer before that is marked as delivered, for a caller
	// whose deadline may pass while it is. It may be nil.
	Decided func(answer []byte)

	mu       sync.Mutex
	projects map[string]*Project
}

// New returns a monitor that keeps its files where env says. It does no work.
func New(env host.Env, hosts []host.Adapter, dir string) *Monitor {
	return &Monitor{
		Env: env, Hosts: hosts, Dir: dir, Now: time.Now,
		Store: store.Store{
			Data:  filepath.Join(env.Dir("XDG_STATE_HOME", ".local", "state"), "ctxkeel"),
			Cache: filepath.Join(env.Dir("XDG_CACHE_HOME", ".cache"), "ctxkeel"),
		},
	}
}

// SettingsPath is the user's settings file.
func (m *Monitor) SettingsPath() string {
	return filepath.Join(m.Env.Dir("XDG_CONFIG_HOME", ".config"), "ctxkeel", "config.toml")
}

// HostNames lists the hosts' names.
func (m *Monitor) HostNames() []string {
	names := make([]string, len(m.Hosts))
	for i, adapter := range m.Hosts {
		names[i] = adapter.Info().Name
	}
	return names
}

// Host finds a host by name.
func (m *Monitor) Host(name string) (host.Adapter, error) {
	for _, adapter := range m.Hosts {
		if adapter.Info().Name == name {
			return adapter, nil
		}
	}
	return nil, fmt.Errorf("unknown host %q; there are %s", name, strings.Join(m.HostNames(), ", "))
}

// Log records a fault for doctor.
func (m *Monitor) Log(hostName, during string, cause error) {
	const longest = 600
	m.Store.Log(store.Fault{At: m.Now(), Host: session.Excerpt(hostName, 40), During: session.Excerpt(during, 40), Cause: session.Excerpt(cause.Error(), longest)})
}

// Name is what a session is best called: its key if it has one, else its id.
func Name(ref host.Ref) string { return cmp.Or(ref.Key, ref.ID) }
