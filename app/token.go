package app

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/config"
)

func (p *program) tokenCommand() *cli.Command {
	return &cli.Command{
		Name: "token", Usage: "print the admin token",
		Description: `curl http://127.0.0.1:18790/v1/webhooks -H "Authorization: Bearer $(picoclaw-lite token)"`,
		Flags:       []cli.Flag{switchFlag("magicform", "print the MagicForm token instead")},
		Action: p.withSettings(writing, func(c *cli.Context, s settings) (err error) {
			token := s.cfg.Channels.MagicForm.Token
			if !c.Bool("magicform") {
				if token, err = config.AdminToken(s.home, s.cfg); err != nil {
					return err
				}
			}
			fmt.Fprintln(p.stdout, token)
			return nil
		}),
	}
}
