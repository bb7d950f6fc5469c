package app

import (
	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/service"
)

func (p *program) serviceCommand() *cli.Command {
	return &cli.Command{
		Name: "service", Usage: "keep the gateway running in the background",
		Subcommands: []*cli.Command{{
			Name: "install", Usage: "start the gateway as a service of your user, under systemd or launchd",
			Description: `The service runs this binary on this home. Installing again replaces it.

   picoclaw-lite service install`,
			Action: p.withSettings(writing, func(c *cli.Context, s settings) error {
				if err := s.cfg.CheckGateway(); err != nil {
					return err
				}
				return service.Install(c.Context, s.home, p.stdout)
			}),
		}},
	}
}
