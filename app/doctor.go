package app

import "github.com/urfave/cli/v2"

func (p *program) doctorCommand() *cli.Command { return &cli.Command{Name: "doctor", Hidden: true} }
