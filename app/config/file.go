package config

import (
	"fmt"
	"os"

	"picoclaw-lite/agent/workspace/userfile"
)

const maxFileBytes = 1 << 20

// ReadText reads a settings file as users save it. Its errors name the file.
func ReadText(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s must be an ordinary file", path)
	case info.Size() > maxFileBytes:
		return "", fmt.Errorf("%s has %d bytes; a settings file may have %d", path, info.Size(), maxFileBytes)
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, err := userfile.Text(saved)
	if err != nil {
		return "", fmt.Errorf("%s is %w", path, err)
	}
	return text, nil
}
