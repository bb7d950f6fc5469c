package app

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/setup"
)

func (p *program) exportCommand() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "print the agents, webhooks and cron jobs as TOML, without their secrets",
		Description: "picoclaw-lite export > setup.toml",
		Flags:       []cli.Flag{tenantFlag()}, Action: p.withRecords(reading, p.export),
	}
}

func (p *program) export(_ *cli.Context, r records) error {
	text, err := r.setup().Export()
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(p.stdout, text)
	return err
}

func (p *program) applyCommand() *cli.Command {
	return &cli.Command{
		Name: "apply", Usage: "bring about the agents, webhooks and cron jobs of a TOML file", ArgsUsage: "FILE",
		Description: "picoclaw-lite apply setup.toml --dry-run",
		Flags: []cli.Flag{
			switchFlag("dry-run", "only print what would change"), tenantFlag(),
			switchFlag("prune", "remove what the file does not name; a webhook is revoked for good"),
		},
		Action: func(c *cli.Context) error {
			file, err := setup.Read(c.Args().First(), p.getenv) // before the home is entered, which gives up sudo's rights
			if err != nil {
				return err
			}
			return p.withRecords(sealing, func(c *cli.Context, r records) error { return p.apply(c, r, file) })(c)
		},
	}
}

func (p *program) apply(c *cli.Context, r records, file *setup.File) error {
	report, err := file.Apply(r.setup(), setup.Options{DryRun: c.Bool("dry-run"), Prune: c.Bool("prune")})
	if err != nil {
		return err
	}
	p.warn(report.Warnings)
	if len(report.Changes) == 0 {
		fmt.Fprintln(p.stdout, "Nothing to change.")
	}
	for _, change := range report.Changes {
		fmt.Fprintln(p.stdout, change)
	}
	return nil
}

func (r records) setup() setup.Records {
	return setup.Records{DB: r.db, Tenant: r.tenant, Tools: r.cfg.Tools}
}
