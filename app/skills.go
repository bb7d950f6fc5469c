package app

import "github.com/urfave/cli/v2"

func (p *program) skillsCommand() *cli.Command { return &cli.Command{Name: "skills", Hidden: true} }
