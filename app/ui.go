package app

import "github.com/urfave/cli/v2"

func (p *program) uiCommand() *cli.Command { return &cli.Command{Name: "ui", Hidden: true} }
