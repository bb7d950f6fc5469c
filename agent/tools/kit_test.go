package tools_test

import (
	"context"
	"encoding/json"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ollama/ollama/api"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/agent/tools"
	"picoclaw-lite/agent/tools/hardware"
)

const fileTools = "read_file write_file edit_file append_file list_dir search_files"

func TestOnlyToolsThatCanWorkAreOffered(t *testing.T) {
	c := newCall(t)
	c.Equal(c.names(), fileTools+" web_fetch subagent message escalate")

	c = newCall(t, "home/skills/tea/SKILL.md", "Brew tea")
	c.settings.Exec.Enabled, c.settings.Spawn.Enabled, c.settings.Cron.Enabled, c.settings.InstallSkill.Enabled = true, true, true, true
	c.Equal(c.names(), fileTools+" exec spawn web_fetch skills subagent message escalate")

	c.settings.Web.SearXNGURL, c.settings.Skills.RegistryURL = "http://search.test", "http://hub.test"
	c.scope = tools.Scope{Schedules: &schedules{}}
	c.Equal(c.names(), fileTools+" exec spawn cron web_search web_fetch skills find_skills install_skill subagent message escalate")
}

func TestTheBusesAreOfferedOnlyOnLinuxWhenEnabledWithDevices(t *testing.T) {
	c := newCall(t)
	c.scope.Allow = []string{"i2c", "spi"}
	c.settings.I2C.Enabled, c.settings.SPI.Enabled = true, true
	c.Equal(c.names(), "")

	c.settings.I2C.Devices = map[string]hardware.I2CDevice{"weather": {Bus: 1, Address: 0x76}}
	c.settings.SPI.Devices = map[string]hardware.SPIDevice{"adc": {}}
	if runtime.GOOS == "linux" {
		c.Equal(c.names(), "i2c spi")
	} else {
		c.Equal(c.names(), "")
	}

	c.settings.I2C.Enabled, c.settings.SPI.Enabled = false, false
	c.Equal(c.names(), "")
}

func TestAnAllowlistOnlyNarrows(t *testing.T) {
	c := newCall(t, "home/skills/tea/SKILL.md", "Brew tea")
	c.settings.Web.SearXNGURL, c.skills = "http://search.test", []string{"coffee"}
	for _, row := range []struct {
		scope tools.Scope
		want  string
	}{
		{tools.Scope{Allow: []string{}}, ""},
		{tools.Scope{Allow: []string{"unknown"}}, ""},
		{tools.Scope{Allow: []string{"exec", "spawn"}}, ""},
		{tools.Scope{Allow: []string{"web_fetch", " Read_File", "web"}}, "read_file web_search web_fetch"},
		{tools.Scope{Allow: []string{"web_search"}}, "web_search"},
		{tools.Scope{Allow: []string{"skills"}}, ""},
	} {
		c.scope = row.scope
		c.Equal(c.names(), row.want)
	}
}

func TestCheckNamesAnUnknownToolAndTheKnownOnes(t *testing.T) {
	c := newCall(t)
	c.NoErr(tools.Check(append(tools.Names(), "web_search")))
	c.True(strings.HasPrefix(tools.Check([]string{"read_file", "reed"}).Error(), `unknown tool "reed"; the tools are read_file, `))
}

func TestValidateNamesTheSetting(t *testing.T) {
	c := newCall(t)
	c.NoErr(tools.Defaults().Validate())
	for key, spoil := range map[string]func(*tools.Settings){
		"tools.cron.max_jobs":       func(s *tools.Settings) { s.Cron.MaxJobs = 0 },
		"tools.web_fetch.max_bytes": func(s *tools.Settings) { s.WebFetch.MaxBytes = -1 },
		"tools.web_fetch.timeout":   func(s *tools.Settings) { s.WebFetch.Timeout = 30 },
		"tools.web.searxng_url":     func(s *tools.Settings) { s.Web.SearXNGURL = "localhost:8888" },
		"keep one":                  func(s *tools.Settings) { s.Web.SearXNGURL, s.Web.BraveAPIKey = "http://search.test", "key" },
		"tools.skills.registry_url": func(s *tools.Settings) { s.InstallSkill.Enabled = true },
		"tools.exec.timeout":        func(s *tools.Settings) { s.Exec.Timeout = 0 },
	} {
		settings := tools.Defaults()
		spoil(&settings)
		err := settings.Validate()
		c.True(err != nil && strings.Contains(err.Error(), key))
	}
}

func TestMessageAndEscalateRefuseNothingToSay(t *testing.T) {
	c := newCall(t)
	c.scope = tools.Scope{}
	c.True(strings.HasPrefix(c.use("message", args{"content": "Halfway."}), "Sent"))
	c.True(strings.Contains(c.use("escalate", args{"reason": "Billing"}), "human"))
	c.refuses("message", args{"content": " "}, "content is empty")
	c.refuses("escalate", args{"reason": "", "notes": "x"}, "reason is empty")
}

// listener is a model that keeps the request.
type listener struct{ request ollama.Request }

func (l *listener) Chat(_ context.Context, request ollama.Request) (ollama.Reply, error) {
	l.request = request
	return ollama.Reply{Content: "Hello."}, nil
}

func (*listener) Describe(context.Context, string) (ollama.Info, error) {
	return ollama.Info{Chat: true, Tools: true, Window: 8192}, nil
}

// prefix returns the system text and the tools' JSON, as a run sends them.
func (c *call) prefix() string {
	model, offered := &listener{}, c.offered()
	system, err := c.scope.Workspace.System(offered)
	c.NoErr(err)
	_, err = agent.Run(c.t.Context(), agent.Task{
		Model: model, ModelName: "m", Now: time.Now(), Input: []api.Message{{Role: "user", Content: "hello"}},
		Tools: offered, System: system,
	})
	c.NoErr(err)
	schemas, err := json.Marshal(model.request.Tools)
	c.NoErr(err)
	return model.request.Messages[0].Content + string(schemas)
}

func TestThePrefixIsSmallAndTheSameInEveryWorkspace(t *testing.T) {
	for _, row := range []struct {
		name  string
		scope tools.Scope
		files []string
		limit int
	}{
		{"a webhook's agent", tools.Scope{Allow: tools.Expand([]string{"files"})}, nil, 1700},
		{"MagicForm", tools.Scope{}, nil, 3000},
		{"MagicForm with a skill", tools.Scope{}, []string{"home/skills/summarize/SKILL.md", "Sum up a long text"}, 3000},
	} {
		first, second := newCall(t, row.files...), newCall(t, row.files...)
		first.scope, second.scope = row.scope, row.scope
		prefix := first.prefix()
		t.Logf("%s: %d bytes", row.name, len(prefix))
		first.True(len(prefix) <= row.limit)
		first.Equal(prefix, second.prefix())
	}
}
