package app

import (
	"fmt"
	"net/http"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/setup"
	"picoclaw-lite/web/dashboard"
)

func (p *program) uiCommand() *cli.Command {
	return &cli.Command{
		Name: "ui", Usage: "print a one-time link to the dashboard",
		Description: `The gateway must be running. Whoever opens the link first manages the tenant's webhooks and reads its calls.

   picoclaw-lite ui`,
		Flags:  []cli.Flag{tenantFlag()},
		Action: p.withSettings(reading, p.printLink),
	}
}

func (p *program) printLink(c *cli.Context, s settings) error {
	if c.IsSet("tenant") && word(c, "tenant") == "" {
		return misuse(c, "--tenant is empty, which would give a link to the default tenant")
	}
	var link dashboard.Link
	if err := s.ask(c.Context, http.MethodPost, dashboard.LinksPath, c.String("tenant"), &link); err != nil {
		return err
	}
	fmt.Fprintln(p.stdout, s.cfg.Gateway.URL()+printable(link.Path))
	p.note("It works once, within %d minutes. From another computer, first run: ssh -L %d:%s USER@THIS-HOST",
		link.ExpiresIn/60, s.cfg.Gateway.Port, s.cfg.Gateway.Address())
	return nil
}

func dashboardSettings() (settings []dashboard.Setting) {
	for _, s := range setup.WebhookSettings() {
		settings = append(settings, dashboard.Setting{Stage: s.Stage, Name: s.Name, Kind: string(s.Kind), Usage: s.Usage})
	}
	return settings
}
