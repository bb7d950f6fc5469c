package tools

import (
	"context"
	"net/http"
	"runtime"
	"slices"
	"sync"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/notes"
	"picoclaw-lite/agent/skills"
	"picoclaw-lite/agent/tools/hardware"
	"picoclaw-lite/agent/tools/mcp"
	"picoclaw-lite/agent/tools/shell"
	"picoclaw-lite/agent/workspace"
)

// Deps is what the tools need from the program around them.
type Deps struct {
	// Fetch serves web_fetch. It must apply the outbound guard to every dial, since it follows redirects.
	Fetch *http.Client
	// Configured serves the addresses that the operator chose: the search engine, the registry, MCP servers.
	Configured *http.Client
	Version    string
	// Reader serves read_file and web_fetch.
	Reader *input.Reader
	Notes  notes.Searcher
}

// Kit makes the tools for each call. It is safe for concurrent use.
type Kit struct {
	settings Settings
	deps     Deps
	servers  *mcp.Pool
	// Calls share memory files, and a change reads before it writes.
	changingFiles sync.Mutex
}

// Scope is what one call may use.
type Scope struct {
	Workspace *workspace.Workspace
	Allow     []string  // the names of its tools
	Schedules Schedules // nil where no gateway would run them
}

// New does no I/O.
func New(settings Settings, deps Deps) *Kit {
	return &Kit{settings: settings, deps: deps, servers: mcp.New(settings.MCP, deps.Configured, deps.Version)}
}

// Close ends the MCP servers.
func (k *Kit) Close() { k.servers.Close() }

// For returns the tools that are on, allowed and able to work, always in the same order.
func (k *Kit) For(ctx context.Context, scope Scope) ([]agent.Tool, error) {
	scope.Allow = k.settings.Among(scope.Allow)
	var offered []agent.Tool
	for _, row := range k.settings.table() {
		if !slices.Contains(scope.Allow, row.name) || k.settings.lacks(row.name) != "" {
			continue
		}
		made, err := toolbox{k, scope}.offer(ctx, row)
		if err != nil {
			return nil, err
		}
		offered = append(offered, made...)
	}
	return offered, nil
}

// A toolbox makes the tools of one call.
type toolbox struct {
	*Kit
	Scope
}

// offer returns nothing for a tool that cannot work in this scope, or on this machine.
func (t toolbox) offer(ctx context.Context, row tableRow) ([]agent.Tool, error) {
	switch row.name {
	case "mcp":
		return t.servers.Tools(ctx)
	case "skills":
		if first, err := t.Workspace.Skills().First(1); err != nil || len(first) == 0 {
			return nil, err
		}
	case "cron":
		if t.Schedules == nil {
			return nil, nil
		}
	case "i2c", "spi":
		if runtime.GOOS != "linux" {
			return nil, nil
		}
	}
	return []agent.Tool{row.make(t)}, nil
}

// These tools are written in other packages.

func (t toolbox) exec() agent.Tool   { return shell.Tool(t.settings.Exec, t.Workspace) }
func (t toolbox) i2c() agent.Tool    { return hardware.I2C(t.settings.I2C) }
func (t toolbox) spi() agent.Tool    { return hardware.SPI(t.settings.SPI) }
func (toolbox) spawn() agent.Tool    { return agent.Spawn() }
func (toolbox) subagent() agent.Tool { return agent.Subagent() }

// Registry returns the configured skill registry. Without a URL its methods name the setting.
func (s SkillsSettings) Registry(client *http.Client) skills.Registry {
	return skills.Registry{URL: s.RegistryURL, Token: s.RegistryToken, Client: client}
}

// Most parameters explain themselves, and every byte of a description is read before every new prefix.

func required(name string) agent.Param {
	return agent.Param{Name: name, Type: agent.String, Required: true}
}

func optional(name string, kind agent.Type) agent.Param {
	return agent.Param{Name: name, Type: kind}
}
