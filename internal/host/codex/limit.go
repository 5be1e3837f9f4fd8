package codex

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/host"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
)

// limits is what one layer of settings says of the context.
type limits struct {
	CompactLimit int `toml:"model_auto_compact_token_limit"`
	Context      int `toml:"model_context_window"`
}

func (l limits) over(base limits) limits {
	return limits{cmp.Or(l.CompactLimit, base.CompactLimit), cmp.Or(l.Context, base.Context)}
}

func limitsIn(doc []byte) (l limits) {
	if bytes.Contains(doc, []byte("model_auto_compact_token_limit")) || bytes.Contains(doc, []byte("model_context_window")) {
		_ = decodeSettings(doc, &l) // the host does not start with a broken file
	}
	return l
}

func limitsAt(path string) limits {
	doc, _ := disk.Read(path)
	return limitsIn(doc)
}

// limitsFor gives what is in force in dir: the user's settings, then the profile's, then a trusted project's.
func (a *Adapter) limitsFor(dir, profile string) limits {
	merged := limitsAt(a.path(settingsFile))
	if profile != "" {
		merged = limitsAt(a.path(filepath.Base(profile) + "." + settingsFile)).over(merged)
	}
	var folders []string
	for at := dir; filepath.IsAbs(at); at = filepath.Dir(at) {
		if folders = append(folders, at); host.Exists(filepath.Join(at, ".git")) {
			break
		}
		if at == filepath.Dir(at) { // outside a repository, the project is the folder alone
			folders = folders[:1]
			break
		}
	}
	for _, folder := range slices.Backward(folders) {
		if project := limitsAt(filepath.Join(folder, ".codex", settingsFile)); project != (limits{}) && a.trusts(folder, folders[len(folders)-1]) {
			merged = project.over(merged)
		}
	}
	return merged
}

func (a *Adapter) trusts(folder, root string) bool {
	var s struct {
		Projects map[string]struct {
			Trust string `toml:"trust_level"`
		}
	}
	_ = readSettings(a.path(settingsFile), &s)
	// A worktree is trusted with the repository that its .git file names.
	link, _ := disk.Read(filepath.Join(root, ".git"))
	repository, _, _ := strings.Cut(strings.TrimPrefix(string(link), "gitdir: "), "/.git/worktrees/")
	return cmp.Or(s.Projects[folder].Trust, s.Projects[root].Trust, s.Projects[filepath.FromSlash(repository)].Trust) == "trusted"
}

// launchedPoint gives where a host started with args compacts, or 0 if they do not move that point.
func (a *Adapter) launchedPoint(dir string, args []string) int {
	var (
		profile string
		given   limits
	)
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		switch flag {
		case "-p", "--profile":
			profile = value
		case "-c", "--config":
			given = limitsIn([]byte(value)).over(given)
		}
	}
	if profile == "" && given == (limits{}) {
		return 0
	}
	launched := given.over(a.limitsFor(dir, profile))
	if launched.CompactLimit == a.limitsFor(dir, "").CompactLimit {
		return 0
	}
	return min(launched.CompactLimit, cmp.Or(launched.Context, usualContext)*compactsPercent/100)
}

// hostArguments gives the command line of the Codex that runs this hook, directly or through a
// shell. Neither its hooks nor its records name the profile. Windows has no ps, and gives nothing.
func hostArguments() []string {
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	pid := strconv.Itoa(os.Getppid())
	for range 2 {
		out, _ := exec.CommandContext(ctx, "ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", pid).Output()
		words := strings.Fields(string(out))
		if len(words) < 2 {
			break
		}
		if pid = words[0]; !strings.HasSuffix(words[1], "sh") {
			if slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(filepath.Base(word), name) }) {
				return words[2:]
			}
			break
		}
	}
	return nil
}
