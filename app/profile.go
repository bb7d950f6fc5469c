package app

import (
	"cmp"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"picoclaw-lite/agent/tools"
	"picoclaw-lite/app/config"
	"picoclaw-lite/store"
)

// profileFlags are those that agents and webhooks share.
func profileFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("instructions", "the `TEXT` that the model is always told"),
		listFlag("tools", "allow these `TOOLS`; or none, or default"),
		listFlag("skills", "allow these `SKILLS`; or none, or default"),
		textFlag("workspace", "let the file tools work in `DIR`"),
	}
}

func profileChange(c *cli.Context) (change store.ProfileChange, err error) {
	change = store.ProfileChange{
		Instructions: given(c, "instructions", c.String), Workspace: given(c, "workspace", c.String),
		Tools: given(c, "tools", list(c)), Skills: given(c, "skills", list(c)),
	}
	if c.String("workspace") != "" {
		*change.Workspace, err = absolute(c.String("workspace"))
	}
	return change, err
}

// absolute resolves a path that was typed in the current folder.
func absolute(path string) (string, error) {
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return config.Absolute(path, here)
}

// allowlistText shows an allowlist. Nil is the default set, which is left out.
func allowlistText(names []string) string {
	return when(names != nil, cmp.Or(strings.Join(names, ","), "none"))
}

// warnOfIdleTools says which of the named tools will not be offered, since the operator has them off.
func (p *program) warnOfIdleTools(s settings, names []string) {
	for _, tool := range names {
		if !s.cfg.Tools.Enabled(tool) {
			p.note("The tool %s is off, so it is not offered until %s has `enabled = true` under [tools.%[1]s].", tools.Canonical(tool), s.home.Config())
		} else if tools.Canonical(tool) == "web" && !s.cfg.Tools.Web.HasEngine() {
			p.note("The tool web is not offered until %s has a searxng_url or a brave_api_key under [tools.web].", s.home.Config())
		}
	}
}

// warnOfSharedName takes the error of finding a record by the name that it has just been given.
func (p *program) warnOfSharedName(err error) {
	if store.CodeOf(err) == store.Conflict {
		p.note("Now %v, or give one another --name with update.", err)
	}
}

// checkChange refuses a create that has no name, and an update that has nothing to change.
func checkChange(c *cli.Context) error {
	if c.Command.Name == "create" {
		return require(c, "name")
	}
	for _, flag := range c.LocalFlagNames() {
		if flag != "json" && flag != "home" && flag != "tenant" {
			return nil
		}
	}
	return misuse(c, "name a setting to change")
}
