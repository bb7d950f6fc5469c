package tools

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"picoclaw-lite/agent"
	"picoclaw-lite/agent/skills"
	"picoclaw-lite/agent/tools/shell"
	"picoclaw-lite/agent/workspace"
)

// execTool looks for the paths to protect when a command runs, so a call that runs none pays nothing.
func execTool(settings shell.Settings, space *workspace.Workspace, available []skills.Skill) agent.Tool {
	tool := shell.Tool(settings, shell.Place{})
	tool.Run = func(ctx context.Context, use agent.Use) (string, error) {
		bounds, err := space.Bounds()
		if err != nil {
			return "", fmt.Errorf("not run, because the workspace is %w", err)
		}
		withSkills := settings
		withSkills.ReadPaths = slices.Clone(settings.ReadPaths)
		for _, skill := range available {
			withSkills.ReadPaths = append(withSkills.ReadPaths, filepath.Dir(skill.Path)) // for its scripts
		}
		return shell.Tool(withSkills, shell.Place(bounds)).Run(ctx, use)
	}
	return tool
}
