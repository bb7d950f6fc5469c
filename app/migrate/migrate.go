// Package migrate turns a PicoClaw home's settings into a config.toml. It only reads.
package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"picoclaw-lite/app/config"
)

// Plan is a move, ready to be shown or given to config.Replace.
type Plan struct {
	Config    string `json:"-"`         // holds secrets; the notes do not
	Workspace string `json:"workspace"` // PicoClaw's own workspace, if it exists, for the caller to give to the agent main
	Taken     []Note `json:"taken"`
	Left      []Note `json:"left"`
	ToDo      []Note `json:"to_do"`
}

// Note says what became of something, and why.
type Note struct {
	Subject string `json:"subject"`
	Text    string `json:"text"`
}

// Report lists the notes for a person.
func (p Plan) Report() string {
	var text strings.Builder
	titles := []string{"Taken", "Not taken", "For you to do"}
	for i, notes := range [][]Note{p.Taken, p.Left, p.ToDo} {
		if len(notes) > 0 {
			fmt.Fprintf(&text, "\n%s:\n", titles[i])
		}
		for _, note := range notes {
			fmt.Fprintf(&text, "  %s: %s\n", note.Subject, note.Text)
		}
	}
	return strings.TrimPrefix(text.String(), "\n")
}

// FromPicoClaw plans the move from the PicoClaw home in dir. model is the local model
// that stands in for other providers' models; empty means the one that fits this machine.
func FromPicoClaw(dir string, home config.Home, model string) (Plan, error) {
	dir, err := config.Absolute(dir, ".")
	if err != nil {
		return Plan{}, err
	}
	m := migration{home: home, plan: Plan{Taken: []Note{}, Left: []Note{}, ToDo: []Note{}}}
	if m.from, err = readSource(dir); err != nil {
		return Plan{}, err
	}
	if _, err := toml.Decode(config.FirstFile(model), &m.to); err != nil {
		return Plan{}, err
	}
	m.to.Models, m.to.Tools = map[string]string{}, map[string]tool{}
	steps := []func() error{m.gateway, m.folders, m.channels, m.models, m.limits, m.tools, m.unknownSettings, m.finish}
	for _, step := range steps {
		if err := step(); err != nil {
			return Plan{}, fmt.Errorf("cannot move %s: %w", m.from.configFile(), err)
		}
	}
	return m.plan, nil
}

// migration fills a first-run config.toml from a source, one topic at a time.
type migration struct {
	home config.Home
	from source
	to   target
	plan Plan
}

func (m *migration) take(subject, format string, args ...any) {
	m.plan.Taken = append(m.plan.Taken, Note{subject, fmt.Sprintf(format, args...)})
}

func (m *migration) leave(subject, format string, args ...any) {
	m.plan.Left = append(m.plan.Left, Note{subject, fmt.Sprintf(format, args...)})
}

func (m *migration) ask(subject, format string, args ...any) {
	m.plan.ToDo = append(m.plan.ToDo, Note{subject, fmt.Sprintf(format, args...)})
}

func (m *migration) gateway() error {
	from := m.from.global.Gateway
	if from.Port != 0 {
		m.to.Gateway.Port = from.Port
		m.take("gateway.port", "%d; stop PicoClaw before you start the gateway", from.Port)
	}
	if from.Host != "" && !config.IsLoopback(from.Host) {
		m.leave("gateway.host", "was %s; Lite listens on loopback only, so reach it from another machine with ssh -L",
			from.Host)
	}
	return nil
}

func (m *migration) folders() error {
	base, root := m.from.dir, m.from.global.Agents.Defaults.WorkspaceRoot
	if root != "" {
		if err := m.root("agents.defaults.workspace_root", root, &m.to.Agents.Defaults.WorkspaceRoot); err != nil {
			return err
		}
	}
	if root != "" && m.from.shared.Workspace() != "" {
		base = m.to.Agents.Defaults.WorkspaceRoot
	}
	own, err := config.Absolute(cmp.Or(m.from.shared.Workspace(), "workspace"), base)
	if err != nil {
		return err
	}
	if present(own) {
		m.plan.Workspace = own
		m.take("workspace", "%s; the webhooks of the agent main work there", own)
	}
	if jobs := filepath.Join(own, "cron", "jobs.json"); present(jobs) {
		m.leave(jobs, "Lite keeps schedules in its database; add those you need with `picoclaw-lite cron add`")
	}
	if skills := filepath.Join(m.from.dir, "skills"); present(skills) {
		m.leave(skills, "Lite's shared skills live in its own home; add each with `picoclaw-lite skills install FOLDER`")
	}
	return nil
}

// root keeps a workspace_root in use where it is.
func (m *migration) root(key, dir string, into *string) (err error) {
	if *into, err = config.Absolute(dir, m.from.dir); err != nil {
		return err
	}
	m.take(key, "%s; its workspaces and conversations stay in use where they are", *into)
	if !present(*into) {
		m.ask(key, "%s does not exist here; correct it if the workspaces are elsewhere", *into)
	}
	return nil
}

func present(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// limits takes the numbers of agents.defaults, as far as they suit a local model.
func (m *migration) limits() error {
	base, err := config.Parse(m.home, "", nil)
	if err != nil {
		return err
	}
	from, to := m.from.shared.Agents.Defaults, &m.to.Agents.Defaults
	to.MaxToolIterations, to.Temperature = from.MaxToolIterations, from.Temperature
	if window := m.from.global.Agents.Defaults.ContextWindow; window != 0 {
		if _, local := m.defaultEntry().OllamaName(); local {
			to.ContextWindow = window
		} else {
			m.leave("agents.defaults.context_window", "%d was meant for another provider's model", window)
		}
	}
	half := cmp.Or(to.ContextWindow, base.Agents.Defaults.ContextWindow) / 2
	to.MaxTokens = min(cmp.Or(from.MaxTokens, base.Agents.Defaults.MaxTokens), half)
	if from.MaxTokens > half {
		m.leave("agents.defaults.max_tokens", "lowered from %d to %d, half of the context window", from.MaxTokens, half)
	}
	return nil
}

// unknownSettings names every setting that no other step has dealt with.
func (m *migration) unknownSettings() error {
	reasons := map[string]string{
		"providers": "only Ollama runs models here, so no provider's key is copied",
		"heartbeat": "for recurring work use `picoclaw-lite cron add`",
		"session":   "it concerns chat channels",
		"bindings":  "it concerns chat channels",
	}
	handled := []string{"version", "build_info", "gateway", "agents", "model_list", "channels", "channel_list", "tools"}
	for _, name := range others(m.from.sections, handled...) {
		m.leave(name, "%s", cmp.Or(reasons[name], "Lite has no such feature"))
	}
	var agents struct {
		Defaults map[string]json.RawMessage `json:"defaults"`
		List     []json.RawMessage          `json:"list"`
	}
	if section, ok := m.from.sections["agents"]; ok {
		if err := json.Unmarshal(section, &agents); err != nil {
			return err
		}
	}
	if names := others(agents.Defaults, "workspace_root", "workspace", "provider", "model_name", "model",
		"context_window", "max_tokens", "max_tool_iterations", "temperature"); len(names) > 0 {
		m.leave("agents.defaults", "Lite has no %s", strings.Join(names, ", "))
	}
	if len(agents.List) > 0 {
		m.leave("agents.list", "Lite keeps agents in its database; make those you need with `picoclaw-lite agents create`")
	}
	return nil
}

func others(table map[string]json.RawMessage, known ...string) []string {
	return slices.DeleteFunc(sortedKeys(table), func(name string) bool {
		return slices.Contains(known, strings.ToLower(strings.TrimSpace(name)))
	})
}

// finish writes the text, and tries it as the gateway will: on its own, and under each stack.
func (m *migration) finish() (err error) {
	if m.plan.Config, err = m.to.text(); err != nil {
		return err
	}
	cfg, err := config.Parse(m.home, m.plan.Config, nil)
	if err != nil {
		return fmt.Errorf("one of its values does not suit Lite; correct it in a copy, and move from that\n%w", err)
	}
	for _, dir := range m.stackDirs() {
		stack, err := config.LoadOverlay(cfg, dir, cfg.Channels.MagicForm.WorkspaceRoot)
		if err == nil {
			_, err = stack.Model("")
		}
		if err != nil {
			m.ask("a stack's calls will fail", "%v", err)
		}
	}
	return nil
}
