package store

import (
	"slices"
	"strings"
	"time"
	"unicode"
)

// MainAgent is the name of the agent that every tenant starts with.
const MainAgent = "main"

const maxModelLength = 255

// ErrForeignAgent refuses another tenant's agent.
var ErrForeignAgent = Errorf(Forbidden, "agent_id names another tenant's agent: use one of yours, from GET /v1/agents")

// Agent is a model with instructions, tools and a workspace.
type Agent struct {
	ID       string `json:"id"`
	TenantID string `json:"tenant_id"`
	Name     string `json:"name"`
	// Model is empty for the configured default.
	Model string `json:"model,omitempty"`
	Profile
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// AgentChange holds the fields to set; nil leaves one as it is.
type AgentChange struct {
	Name  *string
	Model *string
	ProfileChange
}

const selectAgent = `SELECT id, tenant_id, name, model, profile, created_at, updated_at FROM agents`

func (a Agent) identity() (id, name string) { return a.ID, a.Name }

func scanAgent(row scanner) (a Agent, err error) {
	err = row.Scan(&a.ID, &a.TenantID, &a.Name, &a.Model, asJSON{&a.Profile}, millis{&a.CreatedAt}, millis{&a.UpdatedAt})
	return a, err
}

// CreateAgent adds an agent.
func (s *Store) CreateAgent(tenantID string, change AgentChange) (Agent, error) {
	agent := Agent{TenantID: tenantID}
	if err := s.changeAgent(&agent, change); err != nil {
		return Agent{}, err
	}
	err := s.writer.commit(func(tx *tx) error { return insertAgent(tx, &agent) })
	return agent, err
}

func insertAgent(tx *tx, a *Agent) error {
	a.ID, a.CreatedAt, a.UpdatedAt = newID(), tx.now, tx.now
	return tx.exec(`INSERT INTO agents VALUES (NULL, ?, ?, ?, ?, ?, ?6, ?6)`,
		a.ID, a.TenantID, a.Name, a.Model, asJSON{a.Profile}, tx.now.UnixMilli())
}

// UpdateAgent changes an agent. Calls that have not begun will see the change.
func (s *Store) UpdateAgent(tenantID, ref string, change AgentChange) (agent Agent, err error) {
	err = s.writer.commit(func(tx *tx) error {
		if agent, err = findAgent(tx.statements, tenantID, ref); err != nil {
			return err
		}
		if err := s.changeAgent(&agent, change); err != nil {
			return err
		}
		agent.UpdatedAt = tx.now
		return tx.exec(`UPDATE agents SET name = ?, model = ?, profile = ?, updated_at = ? WHERE id = ?`,
			agent.Name, agent.Model, asJSON{agent.Profile}, tx.now.UnixMilli(), agent.ID)
	})
	return agent, err
}

func (s *Store) changeAgent(agent *Agent, change AgentChange) (err error) {
	set(&agent.Name, change.Name)
	set(&agent.Model, change.Model)
	if agent.Name, err = cleanName(agent.Name); err != nil {
		return err
	}
	if agent.Model, err = cleanModel(agent.Model); err != nil {
		return err
	}
	return s.changeProfile(&agent.Profile, change.ProfileChange)
}

func cleanModel(model string) (string, error) {
	model = strings.TrimSpace(model)
	if len(model) > maxModelLength || strings.ContainsFunc(model, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return "", Errorf(Invalid, "model must be one word of at most %d bytes: `picoclaw-lite models list` shows the names", maxModelLength)
	}
	return model, nil
}

// set assigns a field of a change, if it is given.
func set[T any](field *T, value *T) {
	if value != nil {
		*field = *value
	}
}

// RemoveAgent deletes an agent. Its webhooks stay, and answer 404 until they are given another.
func (s *Store) RemoveAgent(tenantID, ref string) (agent Agent, err error) {
	err = s.writer.commit(func(tx *tx) error {
		agents, err := listAgents(tx.statements, tenantID)
		if err != nil {
			return err
		}
		if agent, err = pick("agent", ref, agents); err != nil {
			return err
		}
		if agent.ID == agents[0].ID {
			return Errorf(Conflict, "agent %q is the first one, which is always kept: change it with `agents update`", agent.Name)
		}
		return tx.exec(`DELETE FROM agents WHERE id = ?`, agent.ID)
	})
	return agent, err
}

// Agents lists a tenant's agents, oldest first.
func (s *Store) Agents(tenantID string) ([]Agent, error) { return listAgents(s.reader, tenantID) }

// FirstAgent returns the agent that began as main, whatever its name is now.
func (s *Store) FirstAgent(tenantID string) (Agent, error) {
	agent, err := scanAgent(s.reader.row(selectAgent+` WHERE tenant_id = ? ORDER BY seq LIMIT 1`, tenantID))
	return agent, explain(err)
}

func listAgents(db *statements, tenantID string) ([]Agent, error) {
	return all(db, scanAgent, selectAgent+` WHERE tenant_id = ? ORDER BY seq`, tenantID)
}

// FindAgent returns a tenant's agent by id or name. Another tenant's id gives ErrForeignAgent.
func (s *Store) FindAgent(tenantID, ref string) (Agent, error) {
	return findAgent(s.reader, tenantID, ref)
}

func findAgent(db *statements, tenantID, ref string) (Agent, error) {
	if id, ok := asID(ref); ok {
		agent, err := scanAgent(db.row(selectAgent+` WHERE id = ?`, id))
		if err == nil && agent.TenantID != tenantID {
			return Agent{}, ErrForeignAgent
		}
		return agent, orNotFound(err, "agent %s does not exist: choose one from `picoclaw-lite agents list`, and set it with `webhooks update --agent`", id)
	}
	agents, err := listAgents(db, tenantID)
	if err != nil {
		return Agent{}, err
	}
	return pick("agent", ref, agents)
}

// checkChoice refuses a webhook's tool that its agent does not allow, which would otherwise be dropped in silence.
func (a Agent) checkChoice(webhook Profile) error {
	for _, tool := range webhook.Tools {
		if a.Tools != nil && !slices.Contains(a.Tools, tool) {
			return Errorf(Invalid, "tools: agent %q does not allow %s: add it with `agents update --tools`, or leave it out", a.Name, tool)
		}
	}
	return nil
}
