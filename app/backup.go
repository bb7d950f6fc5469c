package app

import "github.com/urfave/cli/v2"

func (p *program) backupCommand() *cli.Command { return &cli.Command{Name: "backup", Hidden: true} }
