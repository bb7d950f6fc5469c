package app

import "github.com/urfave/cli/v2"

func (p *program) onboardCommand() *cli.Command { return &cli.Command{Name: "onboard", Hidden: true} }
