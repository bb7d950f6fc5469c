// Package shell is the exec tool: it runs a command in a sandbox around the workspace.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/tools/process"
	"picoclaw-lite/agent/workspace"
)

// ConfineCommand is the first argument with which the binary starts itself to enter the sandbox.
// It looks like a flag so that a binary which does not call Confine rejects it at once.
const ConfineCommand = "--confine-command"

// drainTime is how long output is awaited from processes that a finished command left behind.
const drainTime = time.Second

// Tool returns the exec tool for a workspace, which is made when the first command runs.
func Tool(settings Settings, space *workspace.Workspace) agent.Tool {
	return runner{settings, space.Dir, space.Bounds, sandboxes()}.tool()
}

type runner struct {
	Settings
	workspace string
	survey    func() (workspace.Bounds, error) // called just before each command
	sandboxes []sandbox                        // best first
}

// A sandbox is one way to confine an invocation.
type sandbox struct {
	name string
	run  func(ctx context.Context, inv invocation, p plan) error
}

// An invocation is a command that is ready to start.
type invocation struct {
	argv           []string
	dir            string
	scratch        string // HOME and TMPDIR, removed afterwards
	stdin          io.Reader
	stdout, stderr io.Writer
}

type arguments struct {
	Command    string `json:"command"`
	WorkingDir string `json:"working_dir"`
}

func (r runner) tool() agent.Tool {
	description := "Run a shell command in the workspace."
	if len(r.AllowPrograms) > 0 {
		description = "Run one program in the workspace, without pipes or other shell syntax. Programs: " +
			r.programNames() + "."
	}
	if !r.AllowNetwork {
		description += " No network."
	}
	return agent.Tool{
		Name:        "exec",
		Description: description,
		Params: []agent.Param{
			{Name: "command", Type: agent.String, Required: true},
			{Name: "working_dir", Type: agent.String, Description: "Folder in the workspace"},
		},
		SideEffects: true,
		Run:         agent.Typed(r.run),
	}
}

func (r runner) run(ctx context.Context, args arguments, budget int) (string, error) {
	argv, err := r.argv(args.Command)
	if err != nil {
		return "", err
	}
	unlock, err := r.lockWorkspace(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	bounds, err := r.survey()
	if err != nil {
		return "", fmt.Errorf("not run, because of the workspace: %w", err)
	}
	dir, err := r.workingDir(args.WorkingDir)
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out := &output{limit: r.MaxOutputBytes, stop: stop}
	err = r.execute(ctx, invocation{argv: argv, dir: dir, stdout: out, stderr: out}, bounds)
	return out.report(err, budget)
}

// workingDir returns the folder in the workspace that the model named.
func (r runner) workingDir(name string) (string, error) {
	root, err := os.OpenRoot(r.workspace)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	if relative, err := filepath.Rel(r.workspace, name); err == nil && filepath.IsAbs(name) {
		name = relative
	}
	name = filepath.Clean(name)
	if info, err := root.Stat(name); err != nil || !info.IsDir() {
		return "", errors.New("working_dir must be an existing folder inside the workspace")
	}
	return realPath(filepath.Join(r.workspace, name))
}

// run runs cmd, which is the invocation's argv or a wrapper around it, and ends all that it started.
func (inv invocation) run(ctx context.Context, cmd *exec.Cmd) error {
	cmd.Dir = inv.dir
	cmd.Env = append(process.Environment(), "PATH="+searchPath(), "HOME="+inv.scratch, "TMPDIR="+inv.scratch)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inv.stdin, inv.stdout, inv.stderr
	cmd.WaitDelay = drainTime
	end, err := process.Start(cmd)
	if err != nil {
		return err
	}
	defer end()
	defer context.AfterFunc(ctx, end)()
	if err := cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
