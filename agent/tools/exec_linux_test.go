package tools_test

import (
	"os"
	"strings"
	"testing"
)

func TestExecObeysTheWorkspacesRulesAndRunsASkillsScript(t *testing.T) {
	c := newCall(t, "home/secret.key", "secret", "home/skills/tea/SKILL.md", "Run brew.sh", "home/skills/tea/brew.sh", "echo brewed",
		"w/sessions/s.jsonl", "secret", "w/c2/memory/MEMORY.md", "secret", "w/stack/config.json", "secret", "w/AGENTS.md", "rules", "w/a.txt", "open")
	c.settings.Exec.Enabled = true
	out, err := c.run(c.tool("exec"), args{"command": "cat a.txt sessions/s.jsonl c2/memory/MEMORY.md stack/config.json; cat ../home/*.key; " +
		"echo x >AGENTS.md; sh " + c.at("home/skills/tea/brew.sh")})
	if err != nil && strings.HasPrefix(err.Error(), "not run") {
		t.Skip(err)
	}
	c.NoErr(err)
	c.True(strings.Contains(out, "open") && strings.Contains(out, "brewed") && !strings.Contains(strings.ReplaceAll(out, "secret.key", ""), "secret"))
	rules, _ := os.ReadFile(c.at("w/AGENTS.md"))
	c.Equal(string(rules), "rules")
	c.True(strings.Contains(c.use("skills", args{"name": "tea"}), "For exec they are in "+c.at("home/skills/tea")))
}
