package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/app/config"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/signature"
)

// A machine without a clock battery wakes in a year before this one.
const earliestYear = 2025

type diagnosis struct {
	OK     bool    `json:"ok"`
	Checks []check `json:"checks"`
}

type check struct {
	Name string `json:"name"`
	// Status is ok, failed or skipped.
	Status string `json:"status"`
	Detail string `json:"detail"`
}

func (p *program) doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "check the set-up, and give the cure for each fault",
		Description: `Checks the configuration, database, key, disk, clock, port, Ollama and models.
It changes nothing, and exits with 1 if a check fails.

   picoclaw-lite doctor
   picoclaw-lite doctor --json`,
		Flags: []cli.Flag{jsonFlag()}, Action: p.diagnose,
	}
}

// doctor runs the checks in order. Later ones use what earlier ones have learnt.
type doctor struct {
	*program
	settings
	db *store.Store // an empty one in memory, unless the home has a sound one

	diagnosis
	failed []string
}

func (p *program) diagnose(c *cli.Context) (err error) {
	d := &doctor{program: p}
	d.home, err = p.enterHome(c)
	if err != nil {
		return err
	}
	if info, err := os.Stat(string(d.home)); err == nil && !info.IsDir() {
		return fmt.Errorf("the home %s is not a folder: name one with --home", d.home)
	}
	d.db, err = store.Open("", store.Options{NoCreate: true})
	if err != nil {
		return err
	}
	defer func() { d.db.Close() }()
	d.examine(c.Context)
	d.OK = len(d.failed) == 0
	if err := p.show(c, d.diagnosis, d.print); err != nil || d.OK {
		return err
	}
	return fmt.Errorf("these checks failed: %s", strings.Join(d.failed, ", "))
}

func (d *doctor) examine(ctx context.Context) {
	d.record("config", found(d.checkConfig()))
	d.record("privacy", found(d.checkPrivacy()))
	if d.record("database", found(d.checkDatabase())) {
		d.record("key", found(d.checkKey()))
	} else {
		d.skip("database", "key")
	}
	d.record("disk", found(d.checkDisk()))
	d.record("clock", found(d.checkClock()))
	// Settings that could be loaded serve the other checks, even if the gateway would refuse them.
	if d.cfg.Ollama.URL == nil {
		d.skip("config", "port", "ollama", "model")
		return
	}
	d.record("port", found(d.checkPort(ctx)))
	client := probeOllama(d.cfg)
	defer client.Close()
	if d.record("ollama", found(examineOllama(ctx, client, d.cfg))) {
		d.record("model", found(d.checkModels(ctx, client)))
	} else {
		d.skip("ollama", "model")
	}
	for _, host := range checkPreferred(ctx, d.settings) {
		status := "ok"
		if !host.OK {
			status = "skipped" // one that is off is no fault
		}
		d.Checks = append(d.Checks, check{"preferred", status, host.Detail})
	}
}

// record adds the result of a check, and reports whether it passed.
func (d *doctor) record(name string, result finding) bool {
	status := "ok"
	if !result.OK {
		status = "failed"
		d.failed = append(d.failed, name)
	}
	d.Checks = append(d.Checks, check{name, status, result.Detail})
	return result.OK
}

// skip adds the checks that cannot run, since another has failed.
func (d *doctor) skip(failed string, names ...string) {
	for _, name := range names {
		d.Checks = append(d.Checks, check{name, "skipped", "mend " + failed + " first"})
	}
}

func (d *doctor) print() {
	marks := map[string]string{"ok": "ok", "failed": "FAIL", "skipped": "skip"}
	for _, c := range d.Checks {
		d.fields(fmt.Sprintf("%-4s %s", marks[c.Status], c.Name), c.Detail)
	}
}

func (d *doctor) checkConfig() (_ string, err error) {
	d.cfg, err = config.Load(d.home, d.environ)
	if err != nil {
		return "", err
	}
	if _, err := config.AdminToken(d.home, d.cfg); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if !d.home.HasConfig() {
		return "the defaults; the first command that needs it writes " + d.home.Config(), nil
	}
	return d.home.Config(), d.cfg.CheckGateway()
}

func (d *doctor) checkDatabase() (string, error) {
	db, err := store.Inspect(d.home.Database())
	if errors.Is(err, fs.ErrNotExist) {
		return "none yet", nil
	} else if err != nil {
		return "", err
	}
	if err := db.CheckIntact(); err != nil {
		return "", errors.Join(err, db.Close())
	}
	d.db.Close()
	d.db = db
	if db.Outdated() {
		return "every page is sound; the next command upgrades it from an older format", nil
	}
	return "every page is sound", nil
}

func (d *doctor) checkKey() (string, error) {
	sealed, err := d.db.HasSecrets()
	if err != nil {
		return "", err
	}
	err = config.NewKeyring(d.home, d.getenv).Check(d.db)
	if !sealed && (err == nil || errors.Is(err, store.ErrNoKey) || store.CodeOf(err) == store.Unavailable) {
		return "nothing is sealed yet", nil
	} else if err != nil {
		return "", err
	}
	return "opens the webhooks' secrets", nil
}

func (d *doctor) checkClock() (string, error) {
	const cure = "set it, as with `sudo timedatectl set-ntp true`, or signatures will be refused"
	latest, err := d.db.LastWritten()
	now := time.Now()
	switch {
	case now.Year() < earliestYear:
		return "", fmt.Errorf("it says %s, which is long past: %s", localTime(now), cure)
	case latest.Sub(now) > signature.MaxSkew:
		return "", fmt.Errorf("it says %s, but the latest record is of %s: unless it was wrong then, %s",
			localTime(now), localTime(latest), cure)
	}
	return now.Format(time.DateTime + " MST"), err
}

func (d *doctor) checkPort(ctx context.Context) (string, error) {
	if d.gatewayRuns(ctx) {
		return "this home's gateway listens on " + d.cfg.Gateway.Address(), nil
	}
	listeners, err := web.Listen(d.cfg.Gateway.Host, d.cfg.Gateway.Port)
	if err != nil {
		return "", fmt.Errorf("%w with gateway.port", err)
	}
	for _, listener := range listeners {
		listener.Close()
	}
	return d.cfg.Gateway.Address() + " is free; start the gateway with `picoclaw-lite gateway`", nil
}

// checkModels checks the default model, and those of agents.
func (d *doctor) checkModels(ctx context.Context, client *ollama.Client) (string, error) {
	own, faults := d.db.AgentModels()
	models := []string{d.defaultModel(ctx, d.settings)}
	for _, chosen := range own {
		if model := d.cfg.ResolveModel(chosen); !slices.Contains(models, model) {
			models = append(models, model)
		}
	}
	var details []string
	for _, model := range models {
		detail, err := checkModel(ctx, client, model)
		if ollama.KindOf(err) == ollama.NoModel && len(d.cfg.Ollama.Prefer) > 0 && model != models[0] {
			detail, err = model+" is not here, so its calls wait for a preferred host that has it", nil
		}
		details, faults = append(details, detail), errors.Join(faults, err)
	}
	return strings.Join(details, "\n"), faults
}
