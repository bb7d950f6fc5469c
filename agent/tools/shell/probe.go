package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"picoclaw-lite/agent/workspace"
)

// sandboxMarker is an empty file in the home, made when a sandbox first works.
const sandboxMarker = "sandbox.worked"

// chooseSandbox returns the best sandbox that works, or nil if the command may run without one.
func (r runner) chooseSandbox(ctx context.Context, home, scratch string) (*sandbox, error) {
	box, err := firstWorking(ctx, r.sandboxes, scratch)
	if err != nil {
		box, err = firstWorking(ctx, r.sandboxes, scratch) // the machine may have been short of memory or processes
	}
	marker := filepath.Join(home, sandboxMarker)
	_, markerErr := os.Lstat(marker)
	neverWorked := errors.Is(markerErr, fs.ErrNotExist) || len(r.sandboxes) == 0
	switch {
	case err == nil && neverWorked:
		return &box, errors.Join(os.MkdirAll(home, 0o700), os.WriteFile(marker, nil, 0o600))
	case err == nil:
		return &box, nil
	case !neverWorked:
		return nil, fmt.Errorf("not run, because the sandbox failed (%w); try again. "+
			"If this machine has lost its sandbox for good, the operator can delete %s in the home", err, sandboxMarker)
	case !r.AllowUnconfined:
		return nil, fmt.Errorf("not run, because this machine has no sandbox (%w); "+
			"the operator can install bubblewrap on Linux, or set tools.exec.allow_unconfined = true", err)
	}
	return nil, ctx.Err()
}

// firstWorking tries each sandbox with an empty command, since only trying shows what a kernel,
// its security modules and any container around us permit.
func firstWorking(ctx context.Context, boxes []sandbox, scratch string) (sandbox, error) {
	var reasons []string
	for _, box := range boxes {
		p, err := newPlan(Settings{}, workspace.Bounds{Dir: scratch}, scratch)
		if err != nil {
			return sandbox{}, err
		}
		out := &output{limit: 1024, stop: func(error) {}}
		err = box.run(ctx, invocation{argv: shellArgv(":"), dir: scratch, scratch: scratch, stdout: out, stderr: out}, p)
		if err == nil {
			return box, nil
		}
		reason, _, _ := strings.Cut(cmp.Or(string(out.kept), err.Error()), "\n")
		reasons = append(reasons, box.name+": "+reason)
	}
	return sandbox{}, errors.New(cmp.Or(strings.Join(reasons, "; "), "only Linux has one"))
}
