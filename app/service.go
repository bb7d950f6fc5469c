package app

import "github.com/urfave/cli/v2"

func (p *program) serviceCommand() *cli.Command { return &cli.Command{Name: "service", Hidden: true} }
