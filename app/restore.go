package app

import "github.com/urfave/cli/v2"

func (p *program) restoreCommand() *cli.Command { return &cli.Command{Name: "restore", Hidden: true} }
