package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"picoclaw-lite/agent/workspace"

	"github.com/gofrs/flock"
)

const lockRetry = 50 * time.Millisecond

// lockWorkspace makes the workspace if need be, and waits until no other command runs there,
// so that none can swap a link while another's sandbox is being built around it.
func (r runner) lockWorkspace(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(r.workspace, 0o700); err != nil || len(r.sandboxes) == 0 {
		return func() {}, err
	}
	lock := flock.New(r.workspace, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		return nil, fmt.Errorf("not run, while waiting for another command in this workspace: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

// execute runs inv in the best sandbox that works. Where bounds name no workspace, the scratch folder serves as one.
func (r runner) execute(ctx context.Context, inv invocation, bounds workspace.Bounds) (err error) {
	if inv.scratch, err = os.MkdirTemp("", "picoclaw-exec-"); err != nil {
		return err
	}
	defer removeScratch(inv.scratch)
	if bounds.Dir == "" {
		bounds.Dir, inv.dir = inv.scratch, inv.scratch
	}
	box, err := r.chooseSandbox(ctx, bounds.Home, inv.scratch)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	late := fmt.Errorf("stopped after %s (tools.exec.timeout)", r.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout, late)
	defer cancel()
	if box == nil {
		return inv.run(ctx, command(inv.argv))
	}
	p, err := newPlan(r.Settings, bounds, inv.scratch)
	if err != nil {
		return err
	}
	err = box.run(ctx, inv, p)
	for _, path := range slices.Sorted(maps.Keys(p.exposed)) {
		err = errors.Join(err, restore(path, p.exposed[path]))
	}
	return err
}

// removeScratch also removes folders that a command left read-only, as tar and go do.
func removeScratch(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

// restore undoes a change to a protected name that was a link to target or, with no target, absent.
// It deletes nothing, and its error tells the model what was undone.
func restore(path, target string) error {
	current, err := os.Readlink(path)
	absent := errors.Is(err, fs.ErrNotExist)
	if current == target && absent == (target == "") {
		return nil
	}
	refusal := fmt.Errorf("commands may not change %s", filepath.Base(path))
	if !absent {
		aside := path + ".refused-" + rand.Text()[:6]
		if err := os.Rename(path, aside); err != nil {
			return errors.Join(refusal, err)
		}
		refusal = fmt.Errorf("%w; what was put there is now %s", refusal, filepath.Base(aside))
	}
	if target == "" {
		return refusal
	}
	return errors.Join(refusal, os.Symlink(target, path))
}
