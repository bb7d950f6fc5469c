package app

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/tools"
	"picoclaw-lite/app/plan"
	"picoclaw-lite/store"
)

func (p *program) agentCommand() *cli.Command {
	return &cli.Command{
		Name: "agent", Usage: "talk to the agent, without a gateway",
		Description: `Without -m it asks for messages until Ctrl-D or "exit". Tool activity goes to standard error.
With -m, a pipe or a file on standard input follows the message.

   picoclaw-lite agent -m "Hello"
   picoclaw-lite agent -m "Summarize the report" -s s1:c1 --workspace s1/c1 --config-dir s1/config`,
		Flags: append(inputFlags(),
			textFlag("message", "answer this one `TEXT`", "m"),
			textFlag("session", "continue the conversation `NAME` (default: default)", "s"),
			textFlag("workspace", "work in `DIR`, which lies under workspace_root if that is set"),
			textFlag("config-dir", "take config.json and the bootstrap files from `DIR`"),
			listFlag("tools", "allow only these `TOOLS`, or none"),
			listFlag("skills", "allow only these `SKILLS`, or none"),
			textFlag("model", "use this `MODEL`"),
			switchFlag("debug", "show the session key, the model and each step", "d"),
		),
		Action: p.talk,
	}
}

func (p *program) talk(c *cli.Context) error {
	for _, flag := range []string{"message", "workspace", "config-dir"} {
		if c.IsSet(flag) && strings.TrimSpace(c.String(flag)) == "" {
			return misuse(c, "--%s is empty", flag)
		}
	}
	if err := tools.Check(allowlistFlag(c, "tools")); err != nil {
		return misuse(c, "--tools: %v", err)
	}
	in := &typedInput{text: c.String("message")}
	defer in.Close()
	if err := in.openFiles(c); err != nil {
		return err
	}
	s, err := p.settings(c, writing)
	if err != nil {
		return err
	}
	asked := plan.Terminal{
		Profile: store.Profile{
			Model: c.String("model"), Workspace: c.String("workspace"),
			Tools: allowlistFlag(c, "tools"), Skills: allowlistFlag(c, "skills"),
		},
		ConfigDir: c.String("config-dir"), SessionKey: cmp.Or(c.String("session"), "default"),
	}
	if !strings.HasPrefix(asked.SessionKey, "agent:") {
		asked.SessionKey = "agent:main:cli:" + asked.SessionKey
	}
	t, err := p.newTalker(s, asked, c.Bool("debug"))
	if err != nil {
		return err
	}
	defer t.planner.Close()
	p.warn(s.cfg.Tools.NotOffered(asked.Tools))
	if !c.IsSet("message") {
		return t.loop(c, in.files)
	}
	if err := p.readStdin(c, in, shortPipe, s.cfg.Runs.MaxInput); err != nil {
		return err
	}
	return t.answer(c, in.text, in.files...)
}

// allowlistFlag is nil, which allows all, if the command line does not have the flag.
func allowlistFlag(c *cli.Context, flag string) []string {
	if !c.IsSet(flag) {
		return nil
	}
	return store.Allowlist(wordList(c, flag))
}

// loop answers one message after another, and the files go with the first. At a terminal a failure ends only that message.
func (t *talker) loop(c *cli.Context, files []input.File) error {
	next, interactive := plainLines(t.stdin), isTerminal(t.stdin)
	if interactive && isTerminal(t.stderr) {
		next = newLineEditor(t.stdin.(*os.File), t.stderr).read
		t.note("Type a message. Ctrl-D leaves.")
	}
	for {
		message, err := next()
		message = strings.TrimSpace(message)
		switch {
		case errors.Is(err, io.EOF), message == "exit", message == "quit":
			return nil
		case err != nil:
			return err
		case message == "":
			continue
		}
		switch err := t.answer(c, message, files...); {
		case err == nil:
			files = nil
		case !interactive:
			return err
		default:
			t.note("%s", describeError(err))
		}
	}
}
