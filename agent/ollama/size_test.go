package ollama_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/matryer/is"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/agent/ollama/ollamatest"
)

func samples() map[string]string {
	random := rand.New(rand.NewPCG(1, 2))
	// lines fills in a format with numbers, a hundred times over.
	lines := func(format string) string {
		var text strings.Builder
		for range 100 {
			numbers := make([]any, strings.Count(format, "%"))
			for i := range numbers {
				numbers[i] = random.IntN(250)
			}
			fmt.Fprintf(&text, format+"\n", numbers...)
		}
		return text.String()
	}
	compact := "[" + lines(`{"id":%d,"room":"kitchen","temperature":%d.5,"tags":["door","sensor"],"ok":true},`) + "{}]"
	var indented bytes.Buffer
	json.Indent(&indented, []byte(compact), "", "  ")
	noise := make([]byte, 3000)
	rand.NewChaCha8([32]byte{}).Read(noise)
	return map[string]string{
		"prose": "The heating failed again on Tuesday night, a few hours after the engineer had left. He had replaced " +
			"the pump and checked the pressure, and he was confident that nothing else was wrong. By morning the " +
			"kitchen was cold enough for the olive oil to turn cloudy. We would like somebody to come back this week, " +
			"preferably before noon, and we do not expect to be charged for a second visit. Our neighbours, whose " +
			"boiler was installed at the same time, have reported similar trouble with their thermostat.",
		"Chinese": "星期二晚上，维修人员刚走几个小时，暖气就又坏了。他更换了水泵，也检查了压力，并且确信没有别的问题。到了早上，厨房冷得连橄榄油都变浑浊了。" +
			"我们希望这个星期有人再来一趟，最好是在中午之前，而且不应该再收第二次上门的费用。邻居家的锅炉是同时安装的，他们的温控器也出现过类似的故障。",
		"German": "Die Heizung ist am Dienstagabend wieder ausgefallen, wenige Stunden nachdem der Techniker gegangen war. " +
			"Er hatte die Pumpe ausgetauscht und den Druck geprüft. Am Morgen war es in der Küche so kalt, dass das Öl trüb wurde.",
		"JSON":          compact,
		"indented JSON": indented.String(),
		"a web log":     lines(`10.0.%d.%d - - [02/Mar/2026:10:14:11 +0000] "GET /api/items/%d?sort=name HTTP/1.1" 200 %d "-" "curl/8.5.0"`),
		"a system log": lines("Mar  2 10:15:01 raspberrypi sshd[%d]: Failed password for invalid user admin from 10.0.0.%d port 51%d ssh2\n" +
			"Mar  2 10:15:02 raspberrypi kernel: [%d.5678] EXT4-fs (mmcblk0p2): mounted filesystem with ordered data mode."),
		"CSV of numbers": lines("%d.%d,%d,-%d.%d,%d"),
		"CSV of words":   lines("%d,Garden hose,Berlin,paid,%d.%d"),
		"hex":            fmt.Sprintf("%x", noise),
		"base64":         base64.StdEncoding.EncodeToString(noise),
	}
}

func TestTheEstimateIsCloseToQwen3sCount(t *testing.T) {
	samples := samples()
	names := slices.Sorted(maps.Keys(samples))
	var texts []string
	for _, name := range names {
		texts = append(texts, samples[name])
	}
	for i, tokens := range ollamatest.Tokenize(t, texts...) {
		ratio := float64(ollama.EstimateTokens(texts[i])) / float64(len(tokens))
		t.Logf("%s: %.2f", names[i], ratio)
		if ratio < 0.95 || ratio > 1.3 {
			t.Errorf("%s is estimated at %.2f times its %d tokens", names[i], ratio, len(tokens))
		}
	}
}

func TestTheStartThatFitsIsTheLongestThatTheEstimateAllows(t *testing.T) {
	is := is.New(t)
	for _, text := range samples() {
		for _, tokens := range []int{0, 1, 7, 50} {
			end := ollama.FitTokens(text, tokens)
			_, next := utf8.DecodeRuneInString(text[end:])
			is.True(utf8.ValidString(text[:end]) && ollama.EstimateTokens(text[:end]) <= tokens)
			is.True(ollama.EstimateTokens(text[:end+next]) > tokens)
		}
		is.Equal(ollama.FitTokens(text, ollama.EstimateTokens(text)), len(text))
	}
}

func TestNoTextIsEstimatedAboveTheMostForItsBytes(t *testing.T) {
	is := is.New(t)
	for pair := range 1 << 16 {
		text := strings.Repeat(string([]byte{byte(pair >> 8), byte(pair)}), 3)
		is.True(ollama.EstimateTokens(text) <= len(text)*ollama.MaxTokensPerByte)
	}
}

func BenchmarkEstimateTokens(b *testing.B) {
	text := samples()["a system log"]
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		ollama.EstimateTokens(text)
	}
}
