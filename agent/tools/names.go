// Package tools holds the built-in tools, their settings, and the Kit that chooses which of them a call is offered.
package tools

import (
	"fmt"
	"slices"
	"strings"
)

// namedSwitch ties the name that users type to the setting that switches the tool on.
type namedSwitch struct {
	name    string
	enabled *bool
}

// switches lists every tool in the order in which the model is offered them.
func (s *Settings) switches() []namedSwitch {
	return []namedSwitch{
		{"read_file", &s.ReadFile.Enabled},
		{"write_file", &s.WriteFile.Enabled},
		{"edit_file", &s.EditFile.Enabled},
		{"append_file", &s.AppendFile.Enabled},
		{"list_dir", &s.ListDir.Enabled},
		{"exec", &s.Exec.Enabled},
		{"spawn", &s.Spawn.Enabled},
		{"cron", &s.Cron.Enabled},
		{"web", &s.Web.Enabled},
		{"web_fetch", &s.WebFetch.Enabled},
		{"skills", &s.Skills.Enabled},
		{"find_skills", &s.FindSkills.Enabled},
		{"install_skill", &s.InstallSkill.Enabled},
		{"subagent", &s.Subagent.Enabled},
		{"message", &s.Message.Enabled},
		{"escalate", &s.Escalate.Enabled},
		{"mcp", &s.MCP.Enabled},
		{"i2c", &s.I2C.Enabled},
		{"spi", &s.SPI.Enabled},
	}
}

// Names returns every name that an allowlist can hold.
func Names() []string {
	var names []string
	for _, tool := range new(Settings).switches() {
		names = append(names, tool.name)
	}
	return names
}

// FileTools returns the tools that an agent has by default.
func FileTools() []string {
	return []string{"read_file", "write_file", "edit_file", "append_file", "list_dir"}
}

// Check refuses a list that names an unknown tool.
func Check(names []string) error {
	for _, name := range names {
		if !slices.Contains(Names(), Canonical(name)) {
			return fmt.Errorf("unknown tool %q; the tools are %s", name, strings.Join(Names(), ", "))
		}
	}
	return nil
}

// Enabled reports whether the operator has a tool on.
func (s Settings) Enabled(name string) bool {
	for _, tool := range s.switches() {
		if tool.name == Canonical(name) {
			return *tool.enabled
		}
	}
	return false
}

// Narrow returns the settings with the named tools switched off. Unknown names change nothing.
func (s Settings) Narrow(off []string) Settings {
	for _, tool := range s.switches() {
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
