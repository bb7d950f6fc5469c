package shell

import (
	"context"
	"io"
	"math"
	"os/exec"
	"runtime"
	"slices"

	"picoclaw-lite/agent/workspace"
)

// limitMemory starts its arguments with at most 512 MiB of data, where the system enforces that, and no core dump.
const limitMemory = `ulimit -c 0; ulimit -d 524288 2>/dev/null; exec "$@"`

// A Filter runs installed programs that turn their input into their output, such as pdftotext on a stranger's file.
// Where the machine has a sandbox, they get no network and see only the system's files.
type Filter struct {
	Home string // remembers that a sandbox has worked
}

// Run is an input.RunFunc.
func (f Filter) Run(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) error {
	program, err := locate(argv[0])
	if err != nil {
		return &exec.Error{Name: argv[0], Err: exec.ErrNotFound}
	}
	argv = slices.Concat([]string{program}, argv[1:])
	if runtime.GOOS != "windows" {
		argv = slices.Concat(shellArgv(limitMemory), []string{"sh"}, argv)
	}
	settings := Settings{
		AllowUnconfined: true,
		ReadPaths:       []string{"/var/cache/fontconfig"}, // or a program that draws text first reads every font
		Timeout:         math.MaxInt64,                     // ctx has the limit
	}
	inv := invocation{argv: argv, stdin: stdin, stdout: stdout, stderr: stderr}
	return runner{Settings: settings, sandboxes: sandboxes()}.execute(ctx, inv, workspace.Bounds{Home: f.Home})
}
