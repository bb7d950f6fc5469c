package app

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/app/config"
	"picoclaw-lite/app/migrate"
	"picoclaw-lite/app/service"
	"picoclaw-lite/store"
)

func (p *program) migrateCommand() *cli.Command {
	return &cli.Command{
		Name: "migrate", Usage: "take over the settings and workspaces of PicoClaw",
		Description: `Writes config.toml, and lists what it took and what it left. PicoClaw's files are only read.

   picoclaw-lite migrate --from picoclaw --dry-run
   picoclaw-lite migrate --from picoclaw --source-home /home/pi/.picoclaw`,
		Flags: []cli.Flag{
			textFlag("from", "the `PRODUCT` to move from: picoclaw"),
			textFlag("source-home", "read `DIR` (default: $PICOCLAW_HOME, or ~/.picoclaw)"),
			switchFlag("dry-run", "show the list, and write nothing"),
			switchFlag("force", "replace config.toml without asking; a copy is kept"),
			jsonFlag(),
		},
		Action: p.migrate,
	}
}

func (p *program) migrate(c *cli.Context) error {
	if word(c, "from") != "picoclaw" {
		return misuse(c, "give --from picoclaw, the one product that can be moved from")
	}
	// The source is read before the home is entered, while the caller's rights still hold.
	home, err := service.FindHome(c.String("home"), p.getenv)
	if err != nil {
		return err
	}
	model, err := p.firstModel(c, home)
	if err != nil {
		return err
	}
	source := cmp.Or(c.String("source-home"), p.getenv("PICOCLAW_HOME"), "~/.picoclaw")
	move, err := migrate.FromPicoClaw(source, home, model)
	if err != nil {
		return err
	}
	if err := p.show(c, move, func() { fmt.Fprint(p.stdout, printable(move.Report())) }); err != nil {
		return err
	}
	if c.Bool("dry-run") {
		p.note("\nNothing was written.")
		return nil
	}
	return p.moveIn(c, home, move)
}

func (p *program) moveIn(c *cli.Context, home config.Home, move migrate.Plan) error {
	if err := service.Enter(home); err != nil {
		return err
	}
	p.note("")
	if !p.mayWriteConfig(c, home) {
		return fmt.Errorf("nothing was written, since %s exists: add --force to replace it, and a copy is kept", home.Config())
	}
	if err := p.writeConfig(home, move.Config); err != nil {
		return err
	}
	if move.Workspace != "" {
		adopt := func(_ *cli.Context, r records) error { return adoptWorkspace(r, move.Workspace) }
		if err := p.withRecords(writing, adopt)(c); err != nil {
			p.note("No agent was given %s (%v). To do so: `picoclaw-lite agents update AGENT --workspace DIR`.",
				move.Workspace, err)
		}
	}
	p.note("Next: stop PicoClaw, then run `picoclaw-lite doctor` and `picoclaw-lite gateway`.")
	return nil
}

// adoptWorkspace gives PicoClaw's own workspace to the agent main, unless its owner has chosen one.
func adoptWorkspace(r records, dir string) error {
	main, err := r.db.FindAgent(r.tenant, store.MainAgent)
	if err != nil || main.Workspace == dir {
		return err
	}
	if main.Workspace != "" {
		return fmt.Errorf("the agent main works in %s", main.Workspace)
	}
	_, err = r.db.UpdateAgent(r.tenant, main.ID, store.Change{}.Set("workspace", dir).Set("bootstrap_files", true))
	return err
}
