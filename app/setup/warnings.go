package setup

import (
	"fmt"
	"strings"

	"picoclaw-lite/store"
)

// AgentWarnings says what a change has left amiss: idle tools, a shared name, or webhooks that name what it no longer allows.
func (r Records) AgentWarnings(agent store.Agent) ([]string, error) {
	warnings := r.Tools.NotOffered(agent.Tools)
	if _, err := r.DB.FindAgent(r.Tenant, agent.Name); store.CodeOf(err) == store.Conflict {
		warnings = append(warnings, fmt.Sprintf("Now %v, or give one another --name with update.", err))
	}
	live, err := r.DB.LiveWebhooks(r.Tenant)
	for _, webhook := range live {
		if names := agent.Disallowed(webhook.Profile); webhook.AgentID == agent.ID && len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf("The webhook %s is no longer offered %s, which its agent does not allow.",
				webhook.Name, strings.Join(names, ", ")))
		}
	}
	return warnings, err
}

// warnings says of a stored table what the command that changes its record would.
func (r Records) warnings(stored table) ([]string, error) {
	switch stored.section {
	case agents:
		agent, err := r.DB.FindAgent(r.Tenant, stored.id)
		if err != nil {
			return nil, err
		}
		return r.AgentWarnings(agent)
	case webhooks:
		webhook, err := r.DB.FindWebhook(r.Tenant, stored.id)
		return r.Tools.NotOffered(webhook.Tools), err
	}
	return nil, nil
}
