package app

import "github.com/urfave/cli/v2"

func (p *program) modelsCommand() *cli.Command { return &cli.Command{Name: "models", Hidden: true} }
