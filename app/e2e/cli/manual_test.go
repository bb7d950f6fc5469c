package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
)

func TestEachPagesCommandsWorkAsPasted(t *testing.T) {
	for page, answers := range map[string]int{"webhooks.md": 6, "agents.md": 1, "cli.md": 1, "tools.md": 0} {
		t.Run(page, func(t *testing.T) {
			is, h, _ := newHome(t)
			rig.Program(t, "curl")
			text, err := os.ReadFile(filepath.Join("../../../docs", page))
			is.NoErr(err)
			var script string
			for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
				script += strings.ReplaceAll(block[1], "http://127.0.0.1:18790", h.URL)
			}
			h.Gateway()
			result := h.Shell(script)
			if result.Code != 0 || result.Stdout == "" || strings.Contains(result.Stdout, `"error":{`) || strings.Count(result.Stdout, ollamatest.Hello) != answers {
				t.Errorf("%+v", result)
			}
		})
	}
}
