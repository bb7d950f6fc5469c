package tools

import (
	"context"
	"fmt"
	"path/filepath"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/skills"
)

func (t toolbox) registry() skills.Registry { return t.settings.Skills.Registry(t.deps.Configured) }

func (t toolbox) readSkill() agent.Tool {
	type arguments struct {
		Name   string `json:"name"`
		Offset int64  `json:"offset"`
	}
	return agent.Tool{
		Name:        "skills",
		Description: "Read a skill's instructions.",
		Params:      []agent.Param{required("name"), optional("offset", agent.Integer)},
		Run: agent.Typed(func(_ context.Context, args arguments, budget int) (string, error) {
			skill, err := t.Workspace.Skills().Find(args.Name)
			if err != nil {
				return "", err
			}
			body, err := skill.Body()
			if err != nil {
				return "", err
			}
			body += fmt.Sprintf("\n\n[Files that it names are in skills/%s/.]", skill.Name)
			if lists(t.Allow, "exec") {
				body += fmt.Sprintf("\n[For exec they are in %s.]", filepath.Dir(skill.Path))
			}
			return pageOf(body, args.Offset, budget)
		}),
	}
}

func (t toolbox) findSkills() agent.Tool {
	type arguments struct {
		Query string `json:"query"`
		Limit int    `json:"limit"`
	}
	return agent.Tool{
		Name:        "find_skills",
		Description: "Search for skills that can be installed.",
		Params:      []agent.Param{required("query"), optional("limit", agent.Integer)},
		Run: agent.Typed(func(ctx context.Context, args arguments, budget int) (string, error) {
			if err := notBlank("query", args.Query); err != nil {
				return "", err
			}
			found, err := t.registry().Search(ctx, args.Query, resultCount(args.Limit))
			if err != nil {
				return "", err
			}
			return listResults(found, budget), nil
		}),
	}
}

// installSkill installs for this workspace alone: what one caller talks the model into must not reach the others.
func (t toolbox) installSkill() agent.Tool {
	type arguments struct {
		Slug    string `json:"slug"`
		Version string `json:"version"`
		Force   bool   `json:"force"`
	}
	return agent.Tool{
		Name:        "install_skill",
		Description: "Install a skill that find_skills found. force replaces an installed one.",
		Params: []agent.Param{
			required("slug"),
			{Name: "registry", Type: agent.String, Enum: []string{"clawhub"}}, // skills written for PicoClaw pass it
			optional("version", agent.String),
			optional("force", agent.Boolean),
		},
		SideEffects: true,
		Run: agent.Typed(func(ctx context.Context, args arguments, _ int) (string, error) {
			skill, err := t.registry().Install(ctx, t.Workspace.InstallDir, args.Slug, args.Version, args.Force)
			if err != nil {
				return "", err
			}
			return fmt.Sprintf("Installed %s. It is among the skills from the next message on.", skill.Name), nil
		}),
	}
}
