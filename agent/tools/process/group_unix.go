//go:build unix

package process

import (
	"fmt"
	"os/exec"
	"syscall"
)

// watchdogScript reads a group's id and kills the group when its input ends.
// The kernel ends that input even when the gateway gets no chance to.
const watchdogScript = `read group || exit; read _; kill -s KILL -- "-$group"`

func startGroup(cmd *exec.Cmd) (end func(), err error) {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript) //nolint:noctx // closing its input ends it
	watchdog.Env = []string{}
	leash, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := startSession(watchdog); err != nil {
		return nil, err
	}
	dismiss := func() {
		_ = leash.Close()
		_ = watchdog.Wait() // fails when the group is already gone
	}
	if err := startSession(cmd); err != nil {
		dismiss()
		return nil, err
	}
	_, _ = fmt.Fprintln(leash, cmd.Process.Pid)
	return func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // in case something killed the watchdog
		dismiss()
	}, nil
}

// startSession also cuts cmd off from the operator's terminal.
func startSession(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	return cmd.Start()
}
