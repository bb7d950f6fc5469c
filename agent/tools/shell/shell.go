// Package shell is the exec tool: it runs a command in a sandbox around the workspace.
package shell

import (
	"errors"

	"picoclaw-lite/agent"
)

// ConfineCommand is the first argument with which the binary starts itself to enter the sandbox.
const ConfineCommand = "--confine-command"

// Confine takes the arguments after ConfineCommand. It returns only on failure.
func Confine([]string) error { return errors.ErrUnsupported }

// Tool returns the exec tool for one workspace.
func Tool(Settings, Place) agent.Tool { return agent.Tool{Name: "exec"} }
