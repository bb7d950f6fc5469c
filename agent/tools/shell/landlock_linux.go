package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"picoclaw-lite/agent/userfile"
)

// sandboxes puts Landlock alone last: without mounts it cannot protect part of a folder and leave the rest open.
func sandboxes() []sandbox {
	return []sandbox{
		{"Landlock", runInNamespaces},
		{"bubblewrap", runBubblewrapped},
		{"Landlock alone", runLandlockedAlone},
	}
}

// A confinement is what the gateway tells Confine.
type confinement struct {
	Plan       plan
	Namespaces bool
}

// arguments gives each path one of its own, which keeps its bytes as they are. One argument for all could hold only 128 KB.
func (c confinement) arguments() []string {
	args := []string{strconv.FormatBool(c.Namespaces), strconv.FormatBool(c.Plan.Network)}
	for path, level := range c.Plan.Paths {
		args = append(args, strconv.Itoa(int(level)), path)
	}
	return append(args, "--")
}

// parseConfinement reads what arguments gave, and the command that follows it.
func parseConfinement(args []string) (c confinement, argv []string, ok bool) {
	end := slices.Index(args, "--")
	if end < 2 || end == len(args)-1 {
		return c, nil, false
	}
	c = confinement{Namespaces: args[0] == "true", Plan: plan{Network: args[1] == "true", Paths: map[string]access{}}}
	for i := 2; i < end; i += 2 {
		level, _ := strconv.Atoi(args[i]) // anything else counts as hidden
		c.Plan.Paths[args[i+1]] = access(level)
	}
	return c, args[end+1:], true
}

func runInNamespaces(ctx context.Context, inv invocation, p plan) error {
	return runLandlocked(ctx, inv, confinement{Plan: p, Namespaces: true})
}

func runLandlockedAlone(ctx context.Context, inv invocation, p plan) error {
	err := runLandlocked(ctx, inv, confinement{Plan: p})
	out, isForModel := inv.stderr.(*output)
	if err != nil && isForModel && p.protectsBelow(inv.dir) && bytes.Contains(out.kept, []byte("Permission denied")) {
		return fmt.Errorf("%w (on this machine commands can add and remove files only in existing subfolders)", err)
	}
	return err
}

// runLandlocked starts this binary again, since Go cannot run code between fork and exec.
func runLandlocked(ctx context.Context, inv invocation, c confinement) error {
	// Version 1 forbids moving a file between folders, and go-landlock would then enforce nothing.
	if version, err := ll.LandlockGetABIVersion(); err != nil || version < 2 {
		return errors.New("absent from this kernel, or older than Linux 5.19")
	}
	cmd := command(slices.Concat([]string{"/proc/self/exe", ConfineCommand}, c.arguments(), inv.argv))
	if c.Namespaces {
		cmd.SysProcAttr = newNamespaces()
	}
	return inv.run(ctx, cmd)
}

// Confine takes the arguments after ConfineCommand, enters the sandbox that they describe
// and becomes the command. It returns only on failure.
func Confine(args []string) error {
	c, argv, ok := parseConfinement(args)
	if !ok {
		return errors.New(ConfineCommand + " is for the exec tool's own use")
	}
	runtime.LockOSThread() // capabilities and filters belong to the thread that calls exec
	if c.Namespaces {
		if err := mountView(c.Plan); err != nil {
			return err
		}
	}
	if err := c.restrictFiles(); err != nil {
		return err
	}
	if err := dropPrivileges(); err != nil {
		return err
	}
	if err := installFilter(c.Plan.Network, c.Namespaces); err != nil {
		return err
	}
	return fmt.Errorf("%s: %w", argv[0], syscall.Exec(argv[0], argv, os.Environ()))
}

// restrictFiles also closes /proc/PID/environ of every process outside the sandbox, as any Landlock domain does.
func (c confinement) restrictFiles() error {
	config := landlock.Config{HandledAccessFS: landlock.V6.HandledAccessFS, Scoped: landlock.V6.Scoped}
	rules := []landlock.Rule{
		landlock.RODirs("/proc"),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
	}
	if c.Namespaces {
		// They cover truncation and signals, which older versions of Landlock do not.
		config = config.BestEffort()
	}
	for path, level := range c.Plan.Paths {
		switch {
		case level == hidden:
		case c.Namespaces:
			rules = append(rules, grant(path, level))
		default:
			carved, err := c.Plan.carve(path, level)
			if err != nil {
				return err
			}
			rules = append(rules, carved...)
		}
	}
	return config.Restrict(rules...)
}

// carve grants path without the protected names below it. Landlock has no exceptions, so a folder
// that holds one can only be listed, and its other entries are granted one by one.
func (p plan) carve(path string, level access) ([]landlock.Rule, error) {
	if !p.protectsBelow(path) {
		return []landlock.Rule{grant(path, level)}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	rules := []landlock.Rule{landlock.PathAccess(ll.AccessFSReadDir, path)}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if _, planned := p.Paths[child]; planned || entry.Type()&fs.ModeSymlink != 0 {
			continue
		}
		carved, err := p.carve(child, level)
		if err != nil {
			return nil, err
		}
		rules = append(rules, carved...)
	}
	return rules, nil
}

func (p plan) protectsBelow(path string) bool {
	for other, level := range p.Paths {
		if userfile.Within(path, other) && level < p.at(path) {
			return true
		}
	}
	return false
}

func grant(path string, level access) landlock.Rule {
	switch folder := isDir(path); {
	case level == writable && folder:
		return landlock.RWDirs(path).WithRefer()
	case level == writable:
		return landlock.RWFiles(path)
	case folder:
		return landlock.RODirs(path)
	}
	return landlock.ROFiles(path)
}

// dropPrivileges leaves even root without capabilities, and without a way to regain them.
func dropPrivileges() error {
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
	)
}
