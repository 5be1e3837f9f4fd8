package backup

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// errNoRemote reports a repository that does not say where to push.
var errNoRemote = errors.New("no git remote to push to")

// Push sends the current branch, with any commits of the user's on it, to the
// branch of the same name on its remote. It fails if that would lose a commit there.
func Push(ctx context.Context, root string) error {
	r, err := open(ctx, root)
	if err != nil || r.head == "" {
		return err
	}
	remote := r.remote()
	if remote == "" {
		return errNoRemote
	}
	if err := r.pushLargeFiles(ctx, remote); err != nil {
		return err
	}
	// A refspec in full overrides the settings, which may force or name other branches.
	_, err = r.with("remote."+remote+".mirror", "false", "advice.pushUpdateRejected", "false").git(ctx, "",
		"push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no",
		"--", remote, r.branch+":"+r.branch)
	return err
}

// pushLargeFiles does the job of git-lfs's hook, which is skipped with the rest. Without
// it, the user's commits would arrive as pointers to files that the remote never gets.
func (r *repository) pushLargeFiles(ctx context.Context, remote string) error {
	store, err := r.git(ctx, "", "rev-parse", "--git-common-dir")
	if err != nil {
		return err
	}
	if !filepath.IsAbs(store) {
		store = filepath.Join(r.top, store)
	}
	if objects, _ := os.ReadDir(filepath.Join(store, "lfs", "objects")); len(objects) == 0 && r.config["lfs.storage"] == "" {
		return nil
	}
	_, err = r.git(ctx, "", "lfs", "push", "--", remote, r.branch)
	return err
}

// remote chooses as git does, and else takes the only one.
func (r *repository) remote() string {
	branch := "branch." + strings.TrimPrefix(r.branch, "refs/heads/")
	chosen := cmp.Or(r.config[branch+".pushremote"], r.config["remote.pushdefault"], r.config[branch+".remote"])
	if chosen != "" && chosen != "." {
		return chosen
	}
	if r.config["remote.origin.url"] != "" {
		return "origin"
	}
	var names []string
	for key := range r.config {
		if name, ok := strings.CutPrefix(key, "remote."); ok && strings.HasSuffix(name, ".url") {
			names = append(names, strings.TrimSuffix(name, ".url"))
		}
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}
