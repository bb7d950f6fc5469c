package config

import (
	"testing"

	"github.com/matryer/is"

	"picoclaw-lite/agent/ollama"
)

func TestTheFirstModelIsOneThatOllamaHasIfItFits(t *testing.T) {
	is, pi := is.New(t), machine{os: "linux", arch: "arm64", memory: 4 << 30}
	big, small, fitting := ollama.Model{Name: "big", Size: 3 << 30}, ollama.Model{Name: "small", Size: 2 << 30}, ollama.Model{Name: smallModel}
	is.Equal(pi.choose([]ollama.Model{big, small, fitting}), smallModel)
	is.Equal(pi.choose([]ollama.Model{big, small}), "small")
	is.Equal(pi.choose([]ollama.Model{big}), smallModel)

	lan, err := Parse("/home", "ollama.host = 'big-box.local'", nil)
	is.NoErr(err)
	is.Equal(lan.ChooseModel([]ollama.Model{{Name: "huge", Size: 1 << 50}}), "huge") // this machine's memory is no measure
}
