package setup_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/app/migrate"
	"picoclaw-lite/store"
)

const (
	olderChannel = `"channels": {"telegram": {"enabled": true}, "magicform": {"enabled": true, %s}}`
	newerChannel = `"version": 3, "channel_list": {"telegram": {"enabled": true}, "magicform": {"enabled": true, "settings": {%s}}}`
)

// picoClaw makes a home of PicoClaw, with a stack on another provider's model and a conversation under way.
func picoClaw(t *testing.T, shape string, port int, backend string) string {
	channel := fmt.Sprintf(shape, `"token": "shared-secret", "webhook_path": "/in", "backend_url": "`+backend+`"`)
	return folder(t, map[string]string{
		"config.json": fmt.Sprintf(`{"gateway": {"port": %d}, %s, "agents": {"defaults": {"workspace_root": "stacks", "model_name": "main"}},
			"model_list": [{"model_name": "main", "model": "anthropic/claude", "api_key": "sk-secret"}]}`, port, channel),
		"workspace/notes.txt":          "milk",
		"stacks/s1/config/AGENTS.md":   "You serve the bakery.",
		"stacks/s1/config/config.json": `{"model_list": [{"model_name": "main", "model": "openai/gpt", "api_key": "sk-secret"}]}`,
		"stacks/s1/c1/sessions/agent_main_magicform_s1_c1.json": `{"key": "agent:main:magicform:s1:c1",
			"messages": [{"role": "user", "content": "my code is 41"}, {"role": "assistant", "content": "Noted."}]}`,
	})
}

func TestAfterMovingInAMagicFormBackendNeedsNoChange(t *testing.T) {
	t.Parallel()
	for name, shape := range map[string]string{"older": olderChannel, "newer": newerChannel} {
		t.Run(name, func(t *testing.T) {
			is, home, stub := newHome(t)
			home.Env = slices.DeleteFunc(home.Env, func(pair string) bool { return strings.HasPrefix(pair, "PICOCLAW_GATEWAY_PORT=") })
			backend, port := rig.NewReceiver(t), rig.FreePort(t)
			source := picoClaw(t, shape, port, backend.URL)
			before := files(t, source)
			report := home.Must("migrate", "--from", "picoclaw", "--source-home", source)
			says(t, report, "Taken:", "Not taken:", "channel telegram")
			is.True(!strings.Contains(report, "-secret"))
			is.Equal(files(t, source), before)
			is.Equal(rig.JSON[store.Agent](home, "agents", "show", "main").Workspace, filepath.Join(source, "workspace"))
			says(t, home.Must("doctor"), fmt.Sprint(port))

			home.Gateway()
			request := `{"stackId":"s1","conversationId":"c1","message":"What is my code?","workspace":"s1/c1","configDir":"s1/config"}`
			is.Equal(rig.Do(t, "POST", fmt.Sprintf("http://127.0.0.1:%d/in", port), request, rig.Bearer("shared-secret")).Status, http.StatusOK)
			final := backend.Await(1)[0]
			is.Equal(final.Path, "/claw-agent/callback")
			is.Equal(final.Header.Get("Authorization"), "Bearer shared-secret")
			says(t, final.Body, `"type":"final"`, `"status":"success"`, `"runtime":"picoclaw"`, "Hello from the stub.")
			asked := stub.Requests()[0]
			says(t, asked.Prompt(), "You serve the bakery.", "my code is 41", "What is my code?")
			is.Equal(asked.Header.Get("Authorization"), "") // another provider's key stays behind
		})
	}
}

func TestMigrateWritesNothingUnlessItMay(t *testing.T) {
	is, home, _ := newHome(t)
	source := picoClaw(t, olderChannel, rig.FreePort(t), "http://127.0.0.1:3000")
	fails(t, home.Run("migrate"), 2, "--from picoclaw")
	fails(t, home.Run("migrate", "--from", "picoclaw"), 1, "--source-home")
	home.Env = append(home.Env, "PICOCLAW_HOME="+source)
	is.True(len(rig.JSON[migrate.Plan](home, "migrate", "--from", "PicoClaw", "--dry-run").Taken) > 0)
	is.True(files(t, home.Dir) == nil)

	own := t.TempDir()
	home.Must("agents", "update", "main", "--workspace", own)
	before := files(t, home.Dir)
	fails(t, home.Run("migrate", "--from", "picoclaw"), 1, "--force")
	is.Equal(files(t, home.Dir), before)

	fails(t, home.Run("migrate", "--from", "picoclaw", "--force"), 0, "No agent was given")
	is.Equal(files(t, home.Dir)["config.toml.1.bak"], before["config.toml"])
	is.Equal(home.Must("token", "--magicform"), "shared-secret")
	is.Equal(rig.JSON[store.Agent](home, "agents", "show", "main").Workspace, own)
}

func TestSudoMovesInFromAHomeThatTheServiceCannotReadAndSaysSo(t *testing.T) {
	is, home, _ := newHome(t)
	giveAway(t, home)
	source := picoClaw(t, olderChannel, rig.FreePort(t), "http://127.0.0.1:3000")
	home.Shell("chmod 700 " + source)
	result := home.Run("migrate", "--from", "picoclaw", "--source-home", source)
	is.Equal(result.Code, 0)
	is.Equal(home.Must("token", "--magicform"), "shared-secret")
	checks, details := verdict(t, home)
	is.Equal(checks, "disk failed")
	says(t, details, filepath.Join(source, "stacks"))
}
