package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxInstructions = 64 << 10

// Profile shapes the runs of an agent, or of one webhook of it.
type Profile struct {
	Instructions string `json:"instructions,omitempty"`
	// Tools and Skills are allowlists. Nil is the default set, and an empty list allows none.
	Tools     []string `json:"tools,omitzero"`
	Skills    []string `json:"skills,omitzero"`
	Workspace string   `json:"workspace,omitempty"`
}

// ProfileChange holds the fields to set; nil leaves one as it is. The list ["default"] restores the default set.
type ProfileChange struct {
	Instructions *string   `json:"instructions"`
	Tools        *[]string `json:"tools"`
	Skills       *[]string `json:"skills"`
	Workspace    *string   `json:"workspace"`
}

// With returns an agent's profile as one of its webhooks sees it. A webhook adds instructions, may have
// its own workspace, and chooses among the tools and skills that the agent names, if it names any.
func (p Profile) With(webhook Profile) Profile {
	p.Instructions = strings.TrimSpace(p.Instructions + "\n\n" + webhook.Instructions)
	p.Tools = Narrow(p.Tools, webhook.Tools)
	p.Skills = Narrow(p.Skills, webhook.Skills)
	if webhook.Workspace != "" {
		p.Workspace = webhook.Workspace
	}
	return p
}

// Narrow returns the chosen names that are allowed. Nil allows, or chooses, all.
func Narrow(allowed, chosen []string) []string {
	if chosen == nil {
		return allowed
	}
	return slices.DeleteFunc(slices.Clone(chosen), func(name string) bool {
		return allowed != nil && !slices.Contains(allowed, name)
	})
}

func (s *Store) changeProfile(p *Profile, change ProfileChange) error {
	if change.Instructions != nil {
		p.Instructions = strings.TrimSpace(*change.Instructions)
		if len(p.Instructions) > maxInstructions || !utf8.ValidString(p.Instructions) {
			return Errorf(Invalid, "instructions must be UTF-8 text of at most %d bytes, and have %d", maxInstructions, len(p.Instructions))
		}
	}
	if change.Skills != nil {
		p.Skills = Allowlist(*change.Skills)
	}
	if change.Tools != nil {
		p.Tools = Allowlist(*change.Tools)
		if check := s.options.CheckTools; check != nil {
			if err := check(p.Tools); err != nil {
				return Errorf(Invalid, "tools: %v", err)
			}
		}
	}
	if change.Workspace != nil {
		p.Workspace = *change.Workspace
		return checkWorkspace(p.Workspace)
	}
	return nil
}

// Names tidies a list of tools or skills as people type it. The result is sorted, and never nil.
func Names(typed []string) []string {
	names := []string{}
	for _, name := range typed {
		if name = strings.ToLower(strings.TrimSpace(name)); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Allowlist is Names for an admin: "none" alone is the empty list, and "default" alone is nil.
func Allowlist(typed []string) []string {
	names := Names(typed)
	switch {
	case slices.Equal(names, []string{"none"}):
		return []string{}
	case slices.Equal(names, []string{"default"}):
		return nil
	}
	return names
}

func checkWorkspace(dir string) error {
	if dir == "" {
		return nil
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
		return Errorf(Invalid, "workspace %q is not a folder: give the full path of one that exists, or make it first", dir)
	}
	return nil
}
