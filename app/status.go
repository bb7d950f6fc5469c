package app

import "github.com/urfave/cli/v2"

func (p *program) statusCommand() *cli.Command { return &cli.Command{Name: "status", Hidden: true} }
