package app

import "github.com/urfave/cli/v2"

func (p *program) keyCommand() *cli.Command { return &cli.Command{Name: "key", Hidden: true} }
