package claude

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ctxkeel/ctxkeel/internal/core/event"
	"github.com/ctxkeel/ctxkeel/internal/core/gauge"
	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// Where the host compacts. It tells our module what the user has chosen, by whatever means, and that
// leaves it in a variable for the hooks. Only where modules are off are settings read, which misses flags.

const (
	choiceVariable = "CTXKEEL_COMPACTION"
	// smallestWindow is the least that the host takes a window to be.
	smallestWindow = 100_000
	// replyRoom is the part of [reserve] that a lower limit on output lowers.
	replyRoom = 20_000
)

// choice is what the user has set.
type choice struct {
	Session string
	// Window is 0 for the model's own. Capped says that it is within the model's size.
	Window int
	Capped bool
	Off    bool
	// Undone says that an earlier choice may have been taken back.
	Undone bool
}

// placeCompaction adds to a hook's facts the working window and where the host compacts it.
func (a *Adapter) placeCompaction(call *host.Call, session string) {
	facts := &call.Signal.Facts
	percent, _ := strconv.ParseFloat(a.env.Getenv("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"), 64)
	output, _ := strconv.Atoi(a.env.Getenv("CLAUDE_CODE_MAX_OUTPUT_TOKENS"))
	byPercent, byOutput := percent > 0 && percent <= 100, output > 0 && output < replyRoom
	var chosen choice
	told := json.Unmarshal([]byte(a.env.Getenv(choiceVariable)), &chosen) == nil && chosen.Session == session && facts.Role == ""

	// A step is spared the work, unless it is the first to give the model's size to a variable that needs it.
	betweenTurns := slices.Contains([]string{"SessionStart", "UserPromptSubmit", "Stop", host.StatusLineEvent}, call.Event)
	if !betweenTurns && facts.Role == "" && (!byPercent && !byOutput || told && chosen.Capped) {
		return
	}
	model := sync.OnceValue(func() string {
		if facts.Model != "" {
			return facts.Model
		}
		return latestModel(call.Ref.Path)
	})
	if !told {
		chosen = a.readChoice(facts.Dir, model)
	}
	if facts.Window = chosen.Window; chosen.Off {
		facts.CompactsAt = event.Never
		return
	}

	working := min(chosen.Window, facts.Size)
	switch {
	case chosen.Capped:
		working = chosen.Window
	case working > 0:
	case facts.Size == 0 || !byPercent && !byOutput && !chosen.Undone:
		return
	default:
		if working = facts.Size; !byPercent { // a percentage is of the whole context
			working = window(model(), facts.Size)
		}
		if guess(model()) == 0 {
			facts.Window = working
		}
		if compactsAt(model(), working) == 0 {
			facts.CompactsAt = working
			return
		}
	}
	usable := working - replyRoom
	if byOutput {
		usable = working - output
	}
	if facts.CompactsAt = usable - (reserve - replyRoom); byPercent {
		facts.CompactsAt = min(facts.CompactsAt, int(float64(usable)*percent/100))
	}
}

func (a *Adapter) readChoice(dir string, model func() string) (chosen choice) {
	for _, path := range a.settingsPaths(dir) {
		var layer struct {
			AutoCompactEnabled *bool
			AutoCompactWindow  any
			ModelSettings      map[string]struct{ AutoCompactWindow any }
		}
		_ = host.DecodeFile(path, &layer) // the host skips a broken file too
		if layer.AutoCompactEnabled != nil {
			chosen.Off = !*layer.AutoCompactEnabled
		}
		setting := layer.AutoCompactWindow
		for name, its := range layer.ModelSettings {
			if its.AutoCompactWindow != nil && namesModel(name, model()) {
				setting = its.AutoCompactWindow
			}
		}
		// The host ignores a figure below its least, and one written as text.
		if tokens, _ := setting.(float64); tokens >= smallestWindow && tokens <= 1_000_000 {
			chosen.Window = int(tokens)
		} else if setting == "auto" {
			chosen.Window, chosen.Undone = 0, true
		}
	}
	if tokens := parseTokens(a.env.Getenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW")); tokens > 0 {
		chosen.Window = max(tokens, smallestWindow)
	}
	chosen.Off = chosen.Off || a.isSet("DISABLE_AUTO_COMPACT") || a.isSet("DISABLE_COMPACT")
	return chosen
}

// namesModel allows for an alias, and for a model's dated, long-context and cloud spellings.
func namesModel(name, model string) bool {
	version := gauge.ClaudeVersion(name)
	return strings.Contains(model, name) && (version == 0 || version == gauge.ClaudeVersion(model))
}

// latestModel gives the model of the last reply near a transcript's end, since most hooks do not name it.
func latestModel(transcript string) string {
	file, size, err := disk.Open(transcript)
	if err != nil {
		return ""
	}
	defer file.Close()
	tail := make([]byte, min(size, 256<<10))
	_, _ = file.ReadAt(tail, size-int64(len(tail)))
	for _, key := range []string{`"requestedModel":"`, `"modelId":"`, `"model":"`} {
		if at := bytes.LastIndex(tail, []byte(key)); at >= 0 {
			name, _, _ := bytes.Cut(tail[at+len(key):], []byte(`"`))
			return string(name)
		}
	}
	return ""
}

// parseTokens reads 200000, 200k or 1m, and takes a small number to be in thousands.
func parseTokens(text string) int {
	var (
		number float64
		unit   string
	)
	_, _ = fmt.Sscanf(strings.ToLower(text), "%g%s", &number, &unit)
	switch {
	case unit == "m":
		number *= 1_000_000
	case unit == "k", unit == "" && number >= 100 && number <= 1000:
		number *= 1000
	case unit != "":
		return 0
	}
	return int(min(number, 1_000_000))
}

func (a *Adapter) isSet(variable string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(a.env.Getenv(variable))))
}
