package app

import "github.com/urfave/cli/v2"

func (p *program) migrateCommand() *cli.Command { return &cli.Command{Name: "migrate", Hidden: true} }
