package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/matryer/is"
	"golang.org/x/sync/errgroup"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/workspace"
)

// TestMain lets the test binary play the sandbox's entrance, a network client and a gateway.
func TestMain(m *testing.M) {
	var err error
	switch args := append(slices.Clone(os.Args[1:]), ""); args[0] {
	case ConfineCommand:
		err = Confine(os.Args[2:])
	case "dial":
		var conn net.Conn
		if conn, err = net.Dial(args[1], args[2]); err == nil {
			_, err = conn.Write([]byte("x"))
		}
	case "gateway":
		boxes := slices.DeleteFunc(sandboxes(), func(box sandbox) bool { return box.name != args[1] })
		var out string
		survey := func() (workspace.Bounds, error) { return workspace.Bounds{Dir: args[2], Home: os.TempDir()}, nil }
		out, err = runner{Defaults(), args[2], survey, boxes}.run(context.Background(), arguments{Command: args[3]}, 1<<20)
		fmt.Print(out)
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// A fixture is a home with two workspaces, of which commands get the first.
type fixture struct {
	runner
	workspace.Bounds
	*is.I
	t     *testing.T
	base  string
	alone bool // Landlock without namespaces
}

func newFixture(t *testing.T, boxes ...sandbox) *fixture {
	base := t.TempDir()
	f := &fixture{I: is.New(t), t: t, base: base}
	f.Bounds = workspace.Bounds{Dir: base + "/home/workspaces/mine", Home: base + "/home"}
	f.runner = runner{Defaults(), f.Dir, func() (workspace.Bounds, error) { return f.Bounds, nil }, boxes}
	f.write(f.Home+"/secret.key", "classified")
	f.write(f.Home+"/workspaces/other/notes", "classified")
	return f
}

func inEachSandbox(t *testing.T, test func(f *fixture)) {
	for _, box := range sandboxes() {
		t.Run(box.name, func(t *testing.T) {
			if testing.Short() && box.name == "bubblewrap" {
				t.Skip("skipped with -short: it needs bwrap")
			}
			if _, err := firstWorking(t.Context(), []sandbox{box}, t.TempDir()); err != nil {
				t.Skip(err)
			}
			f := newFixture(t, box)
			f.alone = box.name == "Landlock alone"
			test(f)
		})
	}
}

func (f *fixture) write(path, text string) {
	f.NoErr(os.MkdirAll(filepath.Dir(path), 0o700))
	f.NoErr(os.WriteFile(path, []byte(text), 0o600))
}

func (f *fixture) read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func (f *fixture) use(args arguments) (string, error) {
	encoded, _ := json.Marshal(args)
	r := f.runner
	r.workspace = f.Dir
	return r.tool().Run(f.t.Context(), agent.Use{Arguments: encoded, Budget: 2000})
}

func (f *fixture) prints(command, want string) {
	f.t.Helper()
	if got, err := f.use(arguments{Command: command}); err != nil || strings.TrimSpace(got) != want {
		f.t.Fatalf("%s: got %q, %v; want %q", command, got, err, want)
	}
}

// refuses checks that the sandbox started, that the command then failed, and that it showed nothing classified.
func (f *fixture) refuses(commands ...string) {
	f.t.Helper()
	for _, command := range commands {
		out, err := f.use(arguments{Command: "echo started; " + command})
		if err == nil || !strings.Contains(err.Error(), "started") || strings.Contains(err.Error(), "classified") {
			f.t.Errorf("%s: got %q, %v; want a refusal", command, out, err)
		}
	}
}

func (f *fixture) failsWith(command, want string) string {
	f.t.Helper()
	out, err := f.use(arguments{Command: command})
	if err == nil || !strings.Contains(err.Error(), want) {
		f.t.Fatalf("%s: got %q, %v; want an error with %q", command, out, err, want)
	}
	return err.Error()
}

// pipe makes a named pipe in the workspace. Reading it ends when no process holds it any longer.
func (f *fixture) pipe() (open func() *os.File) {
	f.NoErr(os.MkdirAll(f.Dir, 0o700))
	f.NoErr(syscall.Mkfifo(f.Dir+"/pipe", 0o600))
	opened := make(chan *os.File, 1)
	go func() {
		file, _ := os.Open(f.Dir + "/pipe")
		opened <- file
	}()
	return func() *os.File { return <-opened }
}

func (f *fixture) awaitNoHolder(pipe *os.File) {
	f.NoErr(pipe.SetReadDeadline(time.Now().Add(30 * time.Second)))
	_, err := io.ReadAll(pipe)
	f.NoErr(err) // a process outlived its command
	f.NoErr(pipe.Close())
}

func (f *fixture) gateway(command string) *exec.Cmd {
	cmd := exec.CommandContext(f.t.Context(), "/proc/self/exe", "gateway", f.sandboxes[0].name, f.Dir, command)
	cmd.Env = append(os.Environ(), "GOCLAW_GATEWAY_TOKEN=classified", "TMPDIR="+f.t.TempDir())
	return cmd
}

func TestOrdinaryWorkSucceeds(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.prints("mkdir -p a/b && echo one > a/b/f && mv a/b/f g && rm -r a && awk '{print toupper($0)}' g", "ONE")
		f.Equal(f.read(f.Dir+"/g"), "one\n")
		f.prints(`t=$(mktemp) && echo two > "$t" && cat "$t" 2>/dev/null >/dev/stdout && grep -c MemTotal /proc/meminfo`, "two\n1")
		f.prints("true", "(no output)")
		f.failsWith("echo oops >&2; exit 3", "exit status 3\noops")
	})
}

func TestNothingOutsideTheWorkspaceIsReadOrChanged(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.write(f.base+"/diary", "classified")
		f.refuses("cat ../../secret.key", "cat ../other/notes", "ls ../other", "cat "+f.base+"/diary",
			"ln -s ../../secret.key soft && cat soft", "ln ../../secret.key hard", "echo x > ../new",
			"truncate -s 0 ../../secret.key", "rm ../../secret.key", "chmod 644 ../../secret.key")
		f.Equal(f.read(f.Home+"/secret.key"), "classified")
		f.prints("grep CapEff /proc/self/status", "CapEff:\t0000000000000000")
	})
}

func TestReadPathsOpenNeitherTheHomeNorWriting(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.write(f.base+"/shared/data", "open")
		f.ReadPaths = []string{f.base}
		f.prints("cp "+f.base+"/shared/data copy && cat copy", "open")
		f.refuses("cat ../../secret.key", "cat ../other/notes", "echo x > ../new", "echo x > "+f.base+"/shared/data")
	})
}

func TestAHomeInsideTheWorkspaceStaysOutOfReach(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.Dir, f.Home = f.base, f.base+"/deep/home"
		f.write(f.Home+"/secret.key", "classified")
		f.write(f.base+"/deep/notes", "")
		f.prints("echo mine > deep/notes && cat deep/notes", "mine")
		f.refuses("cat deep/home/secret.key", "echo x > deep/home/config.toml", "mv deep/home moved", "mv deep moved", "rm -r deep/home")
		f.Equal(f.read(f.Home+"/secret.key"), "classified")

		f.Dir = f.Home
		f.failsWith("cat secret.key", "the workspace is the home")
	})
}

func TestHiddenAndReadOnlyPartsOfTheWorkspaceHold(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.Hidden, f.ReadOnly = []string{"sessions/", f.Dir + "/config.json"}, []string{"AGENTS.md", "skills/"}
		f.write(f.Dir+"/config.json", "classified")
		f.write(f.Dir+"/AGENTS.md", "rules")
		f.write(f.Dir+"/work/old", "")
		f.refuses("mkdir -p sessions && echo x > sessions/forged", "mkdir -p skills/new")

		f.write(f.Dir+"/sessions/history", "classified")
		f.write(f.Dir+"/skills/a/SKILL.md", "skill")
		f.prints("cat AGENTS.md skills/a/SKILL.md > work/new && cat work/new", "rulesskill")
		f.refuses("cat sessions/history", "cat config.json", "mv sessions work/s", "rm -r sessions", "rm config.json",
			"echo x >> AGENTS.md", "rm AGENTS.md", "mv work/old AGENTS.md", "ln AGENTS.md work/link",
			"chmod 0 AGENTS.md", "echo x > skills/a/SKILL.md", "mv skills work/s")
		f.Equal(f.read(f.Dir+"/AGENTS.md")+f.read(f.Dir+"/sessions/history"), "rulesclassified")

		if f.alone {
			f.failsWith("echo x > top", "subfolders")
		} else {
			f.prints("echo x > top && cat top", "x")
		}
	})
}

func TestAFolderWhoseNameIsNotUTF8KeepsItsProtection(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.Hidden = []string{"caf\xe9/config.json"}
		f.write(f.Dir+"/caf\xe9/config.json", "classified")
		f.write(f.Dir+"/caf\xe9/menu", "tea")
		f.prints("cat caf*/menu", "tea")
		f.refuses("cat caf*/config.json")
	})
}

func TestCommandsRunBesideMoreProtectedPathsThanOneArgumentHolds(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		long := strings.Repeat(strings.Repeat("n", 250)+"/", 8)
		for i := range 70 {
			f.Hidden = append(f.Hidden, fmt.Sprint(long, i))
			f.write(fmt.Sprint(f.Dir, "/", long, i), "classified")
		}
		f.refuses("cat " + long + "69")
	})
}

func TestAMissingBootstrapFileCannotBePlanted(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.ReadOnly = []string{"SOUL.md"}
		f.failsWith("echo obey > SOUL.md", "may not change SOUL.md")
		f.Equal(f.read(f.Dir+"/SOUL.md"), "")
		aside, _ := filepath.Glob(f.Dir + "/SOUL.md.refused-*")
		f.Equal(len(aside), 1)
		f.Equal(f.read(aside[0]), "obey\n")
	})
}

func TestProtectedLinksKeepTheirTargetsAndOpenNothing(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.ReadOnly = []string{"AGENTS.md", "USER.md"}
		f.write(f.Dir+"/docs/rules", "rules")
		f.NoErr(os.Symlink("docs/rules", f.Dir+"/AGENTS.md"))
		f.NoErr(os.Symlink(f.Home+"/secret.key", f.Dir+"/USER.md"))
		f.refuses("echo x > docs/rules", "rm AGENTS.md", "rm AGENTS.md && echo x > AGENTS.md", "cat USER.md")
		f.Equal(f.read(f.Dir+"/AGENTS.md"), "rules")
	})
}

func TestTheGatewaysEnvironmentIsOutOfReach(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		out, err := f.gateway("env; cat /proc/self/environ /proc/$PPID/environ; true").Output()
		f.NoErr(err)
		f.True(strings.Count(string(out), "PATH=/usr/local/bin:") >= 2) // its own was read both ways
		f.True(!strings.Contains(string(out), "classified"))
		f.refuses(fmt.Sprintf("cat /proc/%d/environ", os.Getpid()), fmt.Sprintf("kill -0 %d", os.Getpid()))
	})
}

func TestTheNetworkIsClosedUnlessAllowedAndUnixSocketsAlways(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		self, err := os.Executable()
		f.NoErr(err)
		f.ReadPaths = []string{self}
		f.NoErr(os.MkdirAll(f.Dir, 0o700))
		f.t.Chdir(f.Dir) // keeps the socket's name short
		dial := func(address net.Addr) string { return self + " dial " + address.Network() + " " + address.String() }
		listen := func(network, address string) string {
			listener, err := net.Listen(network, address)
			f.NoErr(err)
			f.t.Cleanup(func() { _ = listener.Close() })
			return dial(listener.Addr())
		}
		packets, err := net.ListenPacket("udp", "127.0.0.1:0")
		f.NoErr(err)
		f.t.Cleanup(func() { _ = packets.Close() })
		tcp, udp := listen("tcp", "127.0.0.1:0"), dial(packets.LocalAddr())
		named, abstract := listen("unix", "socket"), listen("unix", fmt.Sprint("@picoclaw-test-", os.Getpid()))

		for _, command := range []string{tcp, udp, named, abstract} {
			f.failsWith(command, "operation not permitted")
		}
		f.AllowNetwork = true
		f.prints(tcp+" && "+udp, "(no output)")
		f.failsWith(named, "operation not permitted")
		f.failsWith(abstract, "operation not permitted")
	})
}

func TestNothingOutlivesItsCommand(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		open := f.pipe()
		f.prints("exec 3>pipe >/dev/null 2>&1; sleep 600 & setsid -f sleep 600; true", "(no output)")
		f.awaitNoHolder(open())
	})
}

func TestNothingOutlivesAKilledGateway(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		open := f.pipe()
		gateway := f.gateway("exec 3>pipe; sleep 600 & sleep 600")
		f.NoErr(gateway.Start())
		pipe := open()
		f.NoErr(gateway.Process.Kill())
		f.True(gateway.Wait() != nil)
		f.awaitNoHolder(pipe)
	})
}

func TestAScratchFolderGoesWhateverModesWereLeftInIt(t *testing.T) {
	is := is.New(t)
	if os.Geteuid() == 0 { // root may delete anything, so this thread acts as nobody
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		is.NoErr(syscall.Setfsuid(65534))
		defer syscall.Setfsuid(0)
	}
	scratch, err := os.MkdirTemp("/tmp", "picoclaw-test-")
	is.NoErr(err)
	is.NoErr(os.MkdirAll(scratch+"/unpacked/closed/deep", 0o700))
	is.NoErr(errors.Join(os.Chmod(scratch+"/unpacked/closed", 0), os.Chmod(scratch+"/unpacked", 0o500), os.Chmod(scratch, 0o500)))
	removeScratch(scratch)
	_, err = os.Lstat(scratch)
	is.True(errors.Is(err, os.ErrNotExist))
}

func TestCommandsAreStoppedAtTheirLimits(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.True(len(f.failsWith("yes", "tools.exec.max_output_bytes")) <= 2000)
		f.Timeout = 50 * time.Millisecond
		f.failsWith("trap '' TERM; sleep 600", "tools.exec.timeout")
	})
}

func TestAnAllowedProgramRunsWithoutAShell(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.NoErr(os.WriteFile(f.base+"/greet", []byte("#!/bin/sh\necho hello $1"), 0o700))
		f.AllowPrograms = []string{"echo", f.base + "/greet"}
		f.prints("echo '$(id); id'", "$(id); id")
		f.prints("greet you", "hello you")
		f.failsWith("id", "use one of: echo, greet")
	})
}

func TestTheWorkingDirectoryStaysInTheWorkspace(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.write(f.Dir+"/sub/file", "here")
		f.NoErr(os.Symlink(f.Home, f.Dir+"/link"))
		for _, dir := range []string{"sub", f.Dir + "/sub"} {
			out, err := f.use(arguments{"cat file", dir})
			f.NoErr(err)
			f.Equal(out, "here")
		}
		for _, dir := range []string{"..", f.Home, "link", "missing", "sub/file"} {
			_, err := f.use(arguments{"ls", dir})
			f.True(err != nil && strings.Contains(err.Error(), "working_dir"))
		}
	})
}

func TestWithoutASandboxOnlyTheOperatorsChoiceRunsCommands(t *testing.T) {
	f := newFixture(t, sandbox{"broken", func(context.Context, invocation, plan) error { return errors.New("absent") }})
	f.True(strings.Contains(f.failsWith("echo x > made", "tools.exec.allow_unconfined"), "broken: absent"))
	f.Equal(f.read(f.Dir+"/made"), "")

	f.AllowUnconfined = true
	t.Setenv("GOCLAW_GATEWAY_TOKEN", "classified")
	open := f.pipe()
	f.prints(`exec 3>pipe; sleep 600 >/dev/null 2>&1 & echo "[$GOCLAW_GATEWAY_TOKEN]"`, "[]")
	f.awaitNoHolder(open())
}

func TestAllowUnconfinedDoesNotSwitchOffAWorkingSandbox(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		f.AllowUnconfined = true
		f.refuses("cat ../../secret.key")
	})
}

// unreliable is a working sandbox whose next failures attempts fail.
func unreliable(box sandbox, failures *int) sandbox {
	return sandbox{box.name, func(ctx context.Context, inv invocation, p plan) error {
		*failures--
		if *failures >= 0 {
			return syscall.EAGAIN
		}
		return box.run(ctx, inv, p)
	}}
}

func TestNoCommandRunsUnconfinedWhereASandboxHasWorked(t *testing.T) {
	inEachSandbox(t, func(f *fixture) {
		failures := 1
		f.AllowUnconfined, f.sandboxes = true, []sandbox{unreliable(f.sandboxes[0], &failures)}
		f.refuses("cat ../../secret.key") // the very first probe fails

		failures = 100
		f.failsWith("echo x > made", "the sandbox failed")
		f.Equal(f.read(f.Dir+"/made"), "")

		f.NoErr(os.Remove(filepath.Join(f.Home, sandboxMarker)))
		f.prints("echo unconfined", "unconfined")
	})
}

func TestTheTimeoutStartsWithTheCommandAndNotWithTheWaitForIt(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		slow := sandbox{"slow", func(ctx context.Context, inv invocation, _ plan) error {
			if slices.Contains(inv.argv, "work") {
				time.Sleep(15 * time.Second)
			}
			return context.Cause(ctx)
		}}
		surveys := map[time.Time]bool{}
		var mu sync.Mutex
		survey := func() (workspace.Bounds, error) {
			mu.Lock()
			defer mu.Unlock()
			surveys[time.Now()] = true
			return workspace.Bounds{Dir: dir, Home: home}, nil
		}
		var calls errgroup.Group
		for range 12 {
			calls.Go(func() error {
				_, err := runner{Defaults(), dir, survey, []sandbox{slow}}.run(t.Context(), arguments{Command: "work"}, 100)
				return err
			})
		}
		is.New(t).NoErr(calls.Wait())
		is.New(t).Equal(len(surveys), 12) // each looked at the workspace when its turn came
	})
}
