package app

import "github.com/urfave/cli/v2"

func (p *program) completionCommand() *cli.Command {
	return &cli.Command{Name: "completion", Hidden: true}
}
