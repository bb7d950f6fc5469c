//go:build !linux

package shell

import "errors"

func sandboxes() []sandbox { return nil }

// Confine always fails: only Linux has a sandbox.
func Confine([]string) error { return errors.ErrUnsupported }
