// Package registry lists the hosts that ctxkeel supports.
package registry

import (
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/host/claude"
	"github.com/ctxkeel/ctxkeel/internal/host/codex"
	"github.com/ctxkeel/ctxkeel/internal/host/gemini"
	"github.com/ctxkeel/ctxkeel/internal/host/openclaw"
	"github.com/ctxkeel/ctxkeel/internal/host/opencode"
	"github.com/ctxkeel/ctxkeel/internal/host/pi"
)

// All returns every host's adapter. A file belongs to the first that recognises it.
func All(env host.Env) []host.Adapter {
	return []host.Adapter{
		claude.New(env),
		openclaw.New(env),
		codex.New(env),
		gemini.New(env),
		opencode.New(env),
		pi.New(env),
	}
}
