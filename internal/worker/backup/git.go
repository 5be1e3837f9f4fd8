// Package backup backs up the memory files with the user's own git.
//
// It runs unattended beside somebody's work. So it builds each commit apart from
// what they have staged, never prompts or forces, and runs none of the
// repository's hooks, filters or file monitor.
package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/core/redact"
)

var (
	// ErrNoRepository reports a folder that is in no git working tree.
	ErrNoRepository = errors.New("not in a git repository")
	// ErrBusy reports a merge, rebase, lock or the like. Try again later.
	ErrBusy = errors.New("the repository is busy")
)

// timeout bounds one git command, so that a stalled remote leaves no process behind.
const timeout = 2 * time.Minute

// repository is a working tree that is on a branch and in the middle of nothing.
type repository struct {
	// top is the working tree, and prefix the way from there to the folder asked about.
	top, prefix string
	// branch is a full ref name, and head its commit, or "" before the first.
	branch, head string
	config       map[string]string
	// filters names the filter drivers that the repository's own settings define.
	filters []string
	// index, if set, stands in for the user's.
	index string
	// overrides holds settings, as pairs of key and value.
	overrides []string
}

// Check reports what would keep a commit from being made in root, and changes nothing.
func Check(ctx context.Context, root string) error {
	_, err := open(ctx, root)
	return err
}

func open(ctx context.Context, root string) (*repository, error) {
	r := &repository{top: root, config: map[string]string{}}
	out, err := r.git(ctx, "", "rev-parse", "--show-toplevel", "--absolute-git-dir", "--show-prefix")
	if says(err, "not a git repository", "work tree", "bare repository") {
		return nil, fmt.Errorf("%s: %w", root, ErrNoRepository)
	}
	if err != nil {
		return nil, err
	}
	var gitDir string
	r.top, out, _ = strings.Cut(out, "\n")
	gitDir, r.prefix, _ = strings.Cut(out, "\n")
	for _, sign := range []string{"MERGE_HEAD", "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "index.lock"} {
		if _, err := os.Lstat(filepath.Join(gitDir, sign)); err == nil {
			return nil, fmt.Errorf("%w (%s exists)", ErrBusy, filepath.Join(gitDir, sign))
		}
	}
	if r.branch, err = r.lookUp(ctx, "symbolic-ref", "--quiet", "HEAD"); err != nil {
		return nil, err
	}
	if r.branch == "" {
		return nil, fmt.Errorf("%w (it is on no branch)", ErrBusy)
	}
	if r.head, err = r.lookUp(ctx, "rev-parse", "--quiet", "--verify", r.branch); err != nil {
		return nil, err
	}
	return r, r.readConfig(ctx)
}

func (r *repository) readConfig(ctx context.Context) error {
	out, err := r.git(ctx, "", "config", "--list", "--show-scope", "-z")
	for fields := strings.Split(out, "\x00"); len(fields) >= 2; fields = fields[2:] {
		key, value, _ := strings.Cut(fields[1], "\n")
		r.config[key] = value
		if strings.HasPrefix(key, "filter.") && (fields[0] == "local" || fields[0] == "worktree") {
			driver := key[:strings.LastIndex(key, ".")]
			r.filters = append(r.filters, driver)
			r.overrides = append(r.overrides, driver+".clean", "", driver+".process", "", driver+".required", "false")
		}
	}
	return err
}

// with gives the repository under more settings, as pairs of key and value.
func (r repository) with(overrides ...string) *repository {
	r.overrides = slices.Concat(r.overrides, overrides)
	return &r
}

// lookUp runs a command that exits with 1 when it finds nothing.
func (r *repository) lookUp(ctx context.Context, args ...string) (string, error) {
	out, err := r.git(ctx, "", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", nil
	}
	return out, err
}

// git runs one command, and returns its output without the last newline.
func (r *repository) git(ctx context.Context, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{
		"-c", "core.hooksPath=" + os.DevNull,
		"-c", "core.fsmonitor=", // older versions would run "false" as a command
		"-c", "safe.bareRepository=explicit", // a clone can carry one, settings and all
	}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Env = r.top, r.environment()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	cmd.WaitDelay = time.Second
	detach(cmd)
	// A connection that ssh keeps for later may hold our pipes after git has succeeded.
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		err = fmt.Errorf("git %s: %w", args[0], cmp.Or(ctx.Err(), err))
		if reason := strings.Join(strings.Fields(redact.Text(stderr.String())), " "); reason != "" {
			err = fmt.Errorf("%w: %.1000s", err, reason)
		}
		return "", err
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

func (r *repository) environment() []string {
	// These are set when the agent itself was started by git, for another repository perhaps.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		switch name, _, _ := strings.Cut(variable, "="); name {
		case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_PREFIX":
			return true
		}
		return false
	})
	env = append(env, "LC_ALL=C", "GIT_LITERAL_PATHSPECS=1", "GIT_OPTIONAL_LOCKS=0",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	if r.index != "" {
		env = append(env, "GIT_INDEX_FILE="+r.index)
	}
	// Unlike -c, these take any key. They follow those that the user has set.
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for pair := range slices.Chunk(r.overrides, 2) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, pair[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, pair[1]))
		count++
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

func says(err error, phrases ...string) bool {
	return err != nil && prose.ContainsAny(err.Error(), phrases...)
}
