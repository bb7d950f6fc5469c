package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// usageError is a command line that makes no sense. It exits with 2.
type usageError struct{ message string }

func (e *usageError) Error() string { return e.message }

func misuse(c *cli.Context, format string, args ...any) error {
	return &usageError{fmt.Sprintf(format, args...) + fmt.Sprintf(": see `%s --help`", c.Command.HelpName)}
}

func onUsageError(c *cli.Context, err error, _ bool) error { return misuse(c, "%v", err) }

// needsSubcommand is the action of a command that only groups others.
func needsSubcommand(c *cli.Context) error {
	if c.Args().Present() {
		return misuse(c, "there is no command %q", c.Args().First())
	}
	c.App.Writer = c.App.ErrWriter
	show := cli.ShowSubcommandHelp
	if c.Command.Name == name {
		show = cli.ShowAppHelp
	}
	if err := show(c); err != nil {
		return err
	}
	return &usageError{"name one of the commands above"}
}

// checkArguments holds a command to its ArgsUsage, where [WORD] is optional and ... allows more.
func checkArguments(c *cli.Context) error {
	words := strings.Fields(c.Command.ArgsUsage)
	if given := c.NArg(); given < len(words) && !strings.HasPrefix(words[given], "[") {
		return misuse(c, "%s is missing", words[given])
	}
	for i, word := range words {
		if !strings.ContainsAny(word, "[.") && strings.TrimSpace(c.Args().Get(i)) == "" {
			return misuse(c, "%s is empty", word)
		}
	}
	if c.NArg() > len(words) && !strings.Contains(c.Command.ArgsUsage, "...") {
		return misuse(c, "%q is one argument too many (a switch takes its value as --flag=false)", c.Args().Get(len(words)))
	}
	return nil
}

// require refuses a command line that lacks one of the flags.
func require(c *cli.Context, flags ...string) error {
	for _, flag := range flags {
		if !c.IsSet(flag) {
			return misuse(c, "--%s is required", flag)
		}
	}
	return nil
}

// flagsFirst rewrites a command line as commands, flags, "--", arguments. urfave/cli stops
// reading flags at the first argument, and would ignore the --json of `webhooks show ID --json`.
func flagsFirst(app *cli.App, args []string) ([]string, error) {
	command := &cli.Command{Flags: append([]cli.Flag{tenantFlag()}, app.Flags...), Subcommands: app.Commands}
	global, given := command.Flags, map[string]bool{}
	path, flags, arguments := []string{args[0]}, []string{}, []string{}
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			arguments, i = append(arguments, args[i+1:]...), len(args)
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
			name, _, hasValue := strings.Cut(arg, "=")
			flag := valueFlag(slices.Concat(command.Flags, global), name)
			if flag == nil {
				continue
			}
			if _, repeats := flag.(*cli.StringSliceFlag); given[flag.Names()[0]] && !repeats {
				return nil, &usageError{"--" + flag.Names()[0] + " is given twice, and takes one value: leave one out"}
			}
			given[flag.Names()[0]] = true
			if hasValue {
				continue
			}
			i++
			if i == len(args) {
				return nil, &usageError{arg + " needs a value"}
			}
			flags = append(flags, args[i])
		case len(arguments) == 0 && command.Command(arg) != nil:
			command, path = command.Command(arg), append(path, arg)
		default:
			arguments = append(arguments, arg)
		}
	}
	if len(command.Subcommands) > 0 {
		return append(path, groupArguments(flags, arguments)...), nil
	}
	return slices.Concat(path, flags, []string{"--"}, arguments), nil
}

// groupArguments drops the flags that were meant for a command that was not named, so that this is what is reported.
func groupArguments(flags, arguments []string) []string {
	if len(arguments) > 0 {
		return arguments
	}
	ofGroup := []string{"-h", "--help", "-v", "--version"}
	return slices.DeleteFunc(flags, func(flag string) bool { return !slices.Contains(ofGroup, flag) })
}

// valueFlag returns the flag of this name, unless there is none or it is a switch.
func valueFlag(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if _, isSwitch := flag.(*cli.BoolFlag); !isSwitch && slices.Contains(flag.Names(), strings.TrimLeft(name, "-")) {
			return flag
		}
	}
	return nil
}
