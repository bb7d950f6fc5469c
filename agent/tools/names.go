// Package tools holds the built-in tools, their settings, and the Kit that chooses which of them a call is offered.
package tools

import (
	"fmt"
	"slices"
	"strings"

	"picoclaw-lite/agent"
)

// A tableRow ties the name that users type to the setting that switches the tool on, and to the tool.
type tableRow struct {
	name    string
	enabled *bool
	make    func(toolbox) agent.Tool
}

// table lists every tool in the order in which the model is offered them.
func (s *Settings) table() []tableRow {
	return []tableRow{
		{"read_file", &s.ReadFile.Enabled, toolbox.readFile},
		{"write_file", &s.WriteFile.Enabled, toolbox.writeFile},
		{"edit_file", &s.EditFile.Enabled, toolbox.editFile},
		{"append_file", &s.AppendFile.Enabled, toolbox.appendFile},
		{"list_dir", &s.ListDir.Enabled, toolbox.listDir},
		{"search_files", &s.SearchFiles.Enabled, toolbox.searchFiles},
		{"exec", &s.Exec.Enabled, toolbox.exec},
		{"spawn", &s.Spawn.Enabled, toolbox.spawn},
		{"cron", &s.Cron.Enabled, toolbox.cron},
		{"web", &s.Web.Enabled, toolbox.webSearch},
		{"web_fetch", &s.WebFetch.Enabled, toolbox.webFetch},
		{"skills", &s.Skills.Enabled, toolbox.readSkill},
		{"find_skills", &s.FindSkills.Enabled, toolbox.findSkills},
		{"install_skill", &s.InstallSkill.Enabled, toolbox.installSkill},
		{"subagent", &s.Subagent.Enabled, toolbox.subagent},
		{"message", &s.Message.Enabled, toolbox.message},
		{"escalate", &s.Escalate.Enabled, toolbox.escalate},
		{"mcp", &s.MCP.Enabled, nil}, // its servers say what they offer
		{"i2c", &s.I2C.Enabled, toolbox.i2c},
		{"spi", &s.SPI.Enabled, toolbox.spi},
	}
}

// Names returns every name that an allowlist can hold.
func Names() []string {
	var names []string
	for _, tool := range new(Settings).table() {
		names = append(names, tool.name)
	}
	return names
}

// filesName stands for the five file tools.
const filesName = "files"

// ReadingTools are those that a workspace gets when no tool is named.
func ReadingTools() []string { return []string{"read_file", "list_dir", "search_files"} }

// Expand gives each tool of a list its one name, and spells "files" out.
func Expand(typed []string) []string {
	names := []string{}
	for _, name := range typed {
		if Canonical(name) == filesName {
			names = append(names, "read_file", "write_file", "edit_file", "append_file", "list_dir")
		} else {
			names = append(names, Canonical(name))
		}
	}
	return names
}

// ExpandForWebhooks is Expand for an agent or a webhook. It refuses a tool that their calls could never be offered.
func ExpandForWebhooks(typed []string) ([]string, error) {
	names := Expand(typed)
	for _, name := range []string{"message", "escalate"} {
		if slices.Contains(names, name) {
			return nil, fmt.Errorf("%s works only for MagicForm, whose backend receives it: leave it out", name)
		}
	}
	return names, Check(names)
}

// Among returns those of the names that are on, in the order in which they are offered.
func (s Settings) Among(names []string) []string {
	s.SearchFiles.Enabled = s.SearchFiles.Enabled && s.ReadFile.Enabled // it shows what files hold, too
	on := []string{}
	for _, tool := range s.table() {
		if *tool.enabled && lists(names, tool.name) {
			on = append(on, tool.name)
		}
	}
	return on
}

// Check refuses a list that names an unknown tool.
func Check(names []string) error {
	for _, name := range Expand(names) {
		if !slices.Contains(Names(), name) {
			return fmt.Errorf("unknown tool %q; the tools are %s, and files for the first five",
				name, strings.Join(Names(), ", "))
		}
	}
	return nil
}

// Enabled reports whether the operator has a tool on.
func (s Settings) Enabled(name string) bool { return len(s.Among([]string{name})) > 0 }

// Narrow returns the settings with the named tools switched off. Unknown names change nothing.
func (s Settings) Narrow(off []string) Settings {
	for _, tool := range s.table() {
		if lists(off, tool.name) {
			*tool.enabled = false
		}
	}
	return s
}

func lists(names []string, tool string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return Canonical(name) == tool })
}

// Canonical spells a tool's name as Names does.
func Canonical(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "web_search" {
		return "web"
	}
	return name
}

// NotOffered says which of the named tools will not be offered, and what would change that.
func (s Settings) NotOffered(names []string) (warnings []string) {
	for _, name := range Expand(names) {
		if need := s.lacks(name); need != "" {
			warnings = append(warnings, fmt.Sprintf("The tool %s is not offered until config.toml has %s.", name, need))
		}
	}
	return warnings
}

// lacks names what config.toml must gain for a tool to be offered, if anything.
func (s Settings) lacks(name string) string {
	switch {
	case name == "search_files" && !s.ReadFile.Enabled:
		return "`enabled = true` under [tools.read_file]"
	case !s.Enabled(name):
		return fmt.Sprintf("`enabled = true` under [tools.%s]", name)
	case name == "web" && s.Web.SearXNGURL == "" && s.Web.BraveAPIKey == "":
		return "a searxng_url or a brave_api_key under [tools.web]"
	case (name == "find_skills" || name == "install_skill") && s.Skills.RegistryURL == "":
		return "a registry_url under [tools.skills]"
	case name == "mcp" && len(s.MCP.Servers) == 0:
		return "a server under [tools.mcp.servers]"
	case name == "i2c" && len(s.I2C.Devices) == 0, name == "spi" && len(s.SPI.Devices) == 0:
		return fmt.Sprintf("a device under [tools.%s.devices]", name)
	}
	return ""
}
