package app

import "github.com/urfave/cli/v2"

func (p *program) cronCommand() *cli.Command { return &cli.Command{Name: "cron", Hidden: true} }
