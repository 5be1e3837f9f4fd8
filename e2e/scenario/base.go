package scenario

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctxkeel/ctxkeel/e2e/mock"
	"github.com/ctxkeel/ctxkeel/e2e/rig"
)

// Base is the part of a [Driver] that is the same for every host.
type Base struct {
	Rig *rig.Rig

	name  string
	model *mock.Server
}

// NewBase starts a mock for the host that init knows by name.
func NewBase(r *rig.Rig, name string, protocols ...mock.Protocol) Base {
	return Base{Rig: r, name: name, model: mock.New(r.T, protocols...)}
}

// Model is the mock that the host talks to.
func (b *Base) Model() *mock.Server { return b.model }

// Install sets ctxkeel up for the processes that start from now on.
func (b *Base) Install() {
	b.Rig.T.Helper()
	b.Rig.Ctxkeel("init", b.name, "--yes")
}

// Gateway has the model refuse requests of more than so many bytes, and tells ctxkeel of that.
func (b *Base) Gateway(bytes int) {
	b.Rig.T.Helper()
	b.model.Limit(func(l *mock.Limits) { l.Bytes = bytes })
	b.Rig.Configure(fmt.Sprintf("request_limit = %d\n", bytes))
}

// Bare makes the test a parallel one, and gives it a host without ctxkeel.
func Bare[D Driver](t *testing.T, start func(*rig.Rig) D) (*rig.Rig, D) {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	return r, start(r)
}

// Guarded is [Bare] with ctxkeel, under the given settings.
func Guarded[D Driver](t *testing.T, start func(*rig.Rig) D, settings string) (*rig.Rig, D) {
	t.Helper()
	r, d := Bare(t, start)
	if settings != "" {
		r.Configure(settings)
	}
	d.Install()
	return r, d
}

// Tell says each prompt in turn.
func Tell(d Driver, prompts ...string) {
	for _, prompt := range prompts {
		d.Say(prompt)
	}
}

// HandoffCommand gives the line that handoff prints to start a host, which holds mark.
func HandoffCommand(r *rig.Rig, session, to, mark string) (command string) {
	r.T.Helper()
	for line := range strings.Lines(r.Ctxkeel("handoff", session, "--to", to)) {
		if strings.Contains(line, mark) {
			command = line
		}
	}
	if command == "" {
		r.T.Fatal("no command was printed")
	}
	return command
}
