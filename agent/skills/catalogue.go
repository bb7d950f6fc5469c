package skills

import (
	"fmt"
	"strings"
)

// The model reads the catalogue before every new prefix, so it stays short.
const (
	maxListed           = 50
	maxDescriptionRunes = 200
)

// Catalogue is the list of skills that the model sees, one a line.
func Catalogue(all []Skill) string {
	var lines []string
	for _, skill := range all[:min(len(all), maxListed)] {
		lines = append(lines, line(skill.Name, skill.Description))
	}
	if len(all) > maxListed {
		lines = append(lines, fmt.Sprintf("(%d more are not listed)", len(all)-maxListed))
	}
	return strings.Join(lines, "\n")
}

func line(name, description string) string {
	if description == "" {
		return "- " + oneLine(name)
	}
	if runes := []rune(description); len(runes) > maxDescriptionRunes {
		description = string(runes[:maxDescriptionRunes]) + "…"
	}
	return "- " + oneLine(name) + ": " + description
}
