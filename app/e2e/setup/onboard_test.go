package setup_test

import (
	"testing"

	"picoclaw-lite/agent/ollama/ollamatest"
)

func TestOnboardTakesAChatModelThatFitsAndEndsInAnAnswer(t *testing.T) {
	linuxOnly(t)
	is, home, stub := newHome(t)
	stub.SetModels(ollamatest.Model{Name: "embed", Embedding: true}, ollamatest.Model{Name: "huge", Size: 1 << 50}, ollamatest.Model{Name: "small", Size: 1e6})
	is.Equal(home.Must("onboard"), ollamatest.Hello)
	says(t, files(t, home.Dir)["config.toml"], `model_name = "small"`)
	asked := stub.Requests()
	is.Equal(len(asked), 1)
	is.Equal(asked[0].Model, "small")
	is.Equal(len(asked[0].Tools), 0)
	home.Must("doctor")
}

func TestOnboardDownloadsOnlyWhenToldTo(t *testing.T) {
	is, home, stub := newHome(t)
	servePulls(stub)
	stub.SetModels()
	fails(t, home.Run("onboard"), 1, "models pull qwen")
	is.Equal(stub.Hits("/api/pull"), 0)
	is.Equal(home.Must("onboard", "--pull"), ollamatest.Hello)

	stub.SetModels()
	for answer, code := range []int{1, 0} {
		session := atTerminal(t, home, "picoclaw-lite onboard")
		session.answer("A copy is kept. [y/N]", "\n")
		session.answer("GB. [y/N]", []string{"no\n", " Y \n"}[answer])
		is.Equal(session.Exit(), code)
		is.Equal(stub.Hits("/api/pull"), 1+answer)
	}
}

func TestOnboardReplacesSettingsOnlyWhenAllowedAndKeepsACopy(t *testing.T) {
	is, home, _ := newHome(t)
	const own = "# mine\n[agents.defaults]\nmodel_name = 'own'\n"
	home.Write("config.toml", own)
	home.Must("onboard")
	fails(t, home.Run("onboard", "--model", "other"), 1, "still own", "--force")
	fails(t, home.Run("onboard", "--model", "big:cloud", "--force"), 2, "cloud model")
	is.Equal(files(t, home.Dir)["config.toml"], own)

	home.Must("onboard", "--model", "other", "--force")
	is.Equal(files(t, home.Dir)["config.toml.1.bak"], own)
	says(t, files(t, home.Dir)["config.toml"], `"other"`)

	home.Write("config.toml", "broken [")
	fails(t, home.Run("onboard"), 1, "not valid TOML", "--force")
	session := atTerminal(t, home, "picoclaw-lite onboard")
	session.answer("[y/N]", "yes\n")
	is.Equal(session.Exit(), 0)
	is.Equal(files(t, home.Dir)["config.toml.2.bak"], "broken [")
}

func TestOnboardWithoutOllamaSaysWhereToGetIt(t *testing.T) {
	is, home, stub := newHome(t)
	stub.Stop()
	fails(t, home.Run("onboard"), 1, "ollama serve", "ollama.com/download")
	stub.SetModels(ollamatest.Model{Name: "own"})
	stub.Start()
	is.Equal(home.Must("onboard"), ollamatest.Hello) // the first try left no guess behind
}
