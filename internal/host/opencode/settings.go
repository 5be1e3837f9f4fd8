package opencode

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/splice"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

const (
	// longestReply is the most that the host lets a model generate, and so keeps free.
	longestReply = 32_000
	// usualReserve is the most that it keeps free below a limit on input alone.
	usualReserve = 20_000
)

// settings is the part of the host's settings that bears on ctxkeel.
type settings struct {
	Compaction struct {
		Auto     *bool
		Reserved *int
		// Buffer is a number of tokens, or a percentage as text.
		Buffer any
	}
	// OpenCode 2 takes the plural names as well.
	Provider, Providers map[string]struct {
		Models map[string]struct{ Limit limit }
	}
	Command, Commands map[string]struct{ Template string }
	Tools             map[string]bool
}

type limit struct{ Context, Input, Output int }

func (l limit) over(base limit) limit {
	return limit{cmp.Or(l.Context, base.Context), cmp.Or(l.Input, base.Input), cmp.Or(l.Output, base.Output)}
}

// userFiles lists the user's settings files. A later one outranks an earlier.
func (a *Adapter) userFiles() []string {
	dir := a.configDir()
	return []string{filepath.Join(dir, "config.json"), filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")}
}

// projectFolders lists where settings for dir may lie, beside the user's own. A later one outranks an earlier.
func (a *Adapter) projectFolders(dir string) (folders []string) {
	for ; filepath.IsAbs(dir) && !a.flag("OPENCODE_DISABLE_PROJECT_CONFIG"); dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Join(dir, ".opencode"), dir)
		if host.Exists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			break
		}
	}
	slices.Reverse(folders)
	if extra := a.env.Getenv("OPENCODE_CONFIG_DIR"); extra != "" {
		folders = append(folders, extra)
	}
	return folders
}

// layers gives the settings in force in dir. A later one outranks an earlier.
func (a *Adapter) layers(dir string) []settings {
	files := append(a.userFiles(), a.env.Getenv("OPENCODE_CONFIG"))
	for _, folder := range a.projectFolders(dir) {
		files = append(files, filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"))
	}

	layers := make([]settings, len(files)+1)
	for i, file := range files {
		_ = host.DecodeFile(file, &layers[i]) // the host itself reports a broken file
	}
	_ = splice.Decode([]byte(a.env.Getenv("OPENCODE_CONFIG_CONTENT")), &layers[len(files)])
	return layers
}

func (a *Adapter) compacts(layers []settings) bool {
	auto := new(true)
	for _, layer := range layers {
		auto = cmp.Or(layer.Compaction.Auto, auto)
	}
	return *auto && !a.flag("OPENCODE_DISABLE_AUTOCOMPACT")
}

// measureModel adds to facts where the host compacts, and the model's size if they lack it, as far as files tell.
func (a *Adapter) measureModel(facts *event.Facts, v2 bool) {
	var (
		model    limit
		reserved *int
		buffer   any
	)
	layers := a.layers(facts.Dir)
	for _, layer := range layers {
		model = layer.Provider[facts.Provider].Models[facts.Model].Limit.over(model)
		model = layer.Providers[facts.Provider].Models[facts.Model].Limit.over(model)
		if layer.Compaction.Reserved != nil {
			reserved, buffer = layer.Compaction.Reserved, *layer.Compaction.Reserved
		}
		if layer.Compaction.Buffer != nil {
			buffer = layer.Compaction.Buffer
		}
	}
	if facts.Size == 0 {
		model = model.over(a.listedLimit(facts.Provider, facts.Model))
		facts.Size = cmp.Or(model.Input, model.Context)
	}
	reply := cmp.Or(min(model.Output, longestReply), longestReply)
	switch {
	case !a.compacts(layers):
		facts.CompactsAt = event.Never
	case v2:
		facts.CompactsAt = facts.Size - bufferOf(facts.Size, fmt.Sprint(buffer))
	case model.Input > 0:
		facts.CompactsAt = max(model.Input-*cmp.Or(reserved, new(min(usualReserve, reply))), 1)
	case model.Context > 0:
		facts.CompactsAt = max(model.Context-reply, 1)
	}
}

// bufferOf gives the tokens that OpenCode 2 keeps free under its setting, if that is usable.
func bufferOf(size int, setting string) int {
	const usualShare, least = 0.15, 16_000
	number, isShare := strings.CutSuffix(setting, "%")
	tokens, err := strconv.ParseFloat(number, 64)
	if isShare {
		tokens = math.Round(tokens * float64(size) / 100)
	}
	switch usual := int(float64(size) * usualShare); {
	case err == nil && tokens >= 0 && tokens < float64(size):
		return int(tokens)
	case size >= 2*least:
		return max(usual, least)
	default:
		return usual
	}
}

// listedLimit looks a model up in the catalogue that the host has downloaded.
func (a *Adapter) listedLimit(provider, model string) limit {
	cached := filepath.Join(a.env.Dir("XDG_CACHE_HOME", ".cache"), "opencode", "models.json")
	catalogue, _ := fastjson.ParseBytes(readFile(cmp.Or(a.env.Getenv("OPENCODE_MODELS_PATH"), cached)))
	listed := catalogue.Get(provider, "models", model, "limit")
	return limit{listed.GetInt("context"), listed.GetInt("input"), listed.GetInt("output")}
}

func (a *Adapter) flag(variable string) bool {
	on, _ := strconv.ParseBool(a.env.Getenv(variable))
	return on
}

// readFile gives nothing for a file that cannot be read.
func readFile(path string) []byte {
	content, _ := disk.Read(path)
	return content
}
