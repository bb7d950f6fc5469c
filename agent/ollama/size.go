package ollama

import (
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/ollama/ollama/api"
)

// The tokens that a template adds around each part of a prompt, roughly.
const (
	messageOverhead  = 5
	toolCallOverhead = 15
	toolsOverhead    = 80
	// A picture is 256 tokens to Gemma 3, and 1,024 to 2,700 to Qwen's models.
	pictureTokens = 1500
)

// MaxTokensPerByte is the most that EstimateTokens gives for a byte, so a short text need not be read to know that it fits.
const MaxTokensPerByte = 2

// EstimateTokens estimates a text's tokens without a tokenizer. For English, Chinese, JSON, logs and CSV
// it gives 0.95 to 1.3 times Qwen3's count, so whoever fills a window leaves a twentieth of it free.
func EstimateTokens(text string) int {
	_, tokens := scan(text, math.MaxInt32)
	return tokens
}

// FitTokens returns how many bytes of text's start are estimated at no more than tokens. It cuts
// between characters, and reads no further than that.
func FitTokens(text string, tokens int) int {
	bytes, _ := scan(text, tokens)
	return bytes
}

func scan(text string, limit int) (bytes, tokens int) {
	var sum float64
	state := scanner{last: '\n'}
	for i, r := range text {
		next := sum + state.cost(r)
		if next > float64(limit) {
			return i, limit
		}
		sum = next
	}
	return len(text), int(math.Ceil(sum))
}

// scanner holds what a character's cost depends on.
type scanner struct {
	last                         rune
	repeats, letters, consonants int // how many of each there were in a row, up to last
}

// cost is what a character adds, in tokens. The figures were fitted to Qwen3's tokenizer, in which each
// digit is a token, a common word is one, and a word with unusual letters falls into several.
func (s *scanner) cost(r rune) float64 {
	last, isLetter := s.last, isLower(r) || isUpper(r)
	s.last, s.repeats = r, lengthen(s.repeats, r == last)
	s.letters = lengthen(s.letters, isLetter)
	s.consonants = lengthen(s.consonants, isLetter && !isVowel(r))
	switch {
	case '0' <= r && r <= '9' && last == ' ': // the space is a token too
		return 2
	case '0' <= r && r <= '9', r < ' ' && !unicode.IsSpace(r):
		return 1
	case s.repeats > 1 && (isLetter || '─' <= r && r <= '▟'):
		return 0.25
	case r >= utf8.RuneSelf:
		return wideCost(r)
	case isLetter:
		return s.letterCost(r, last)
	case r == last:
		return 0.0625
	case r == ' ':
		return 0
	case isMark(last): // marks join one another, and the line break after them
		return 0.1
	}
	return 1.15
}

func (s *scanner) letterCost(r, last rune) float64 {
	switch {
	case s.letters == 1, isUpper(r) && isLower(last):
		return 1
	case r == 'j', r == 'k', r == 'q', r == 'x', r == 'z':
		return 2
	case s.consonants > 2:
		return 0.6
	case s.letters > 4:
		return 0.06
	}
	return 0
}

// wideCost is the cost of a character outside ASCII.
func wideCost(r rune) float64 {
	switch {
	case r > 0xFFFF: // emoji
		return 3
	case 0x3000 <= r && r < 0xA000: // Chinese and Japanese
		return 0.77
	case 0x400 <= r && r < 0x530: // Cyrillic
		return 0.5
	}
	return 1.1
}

// These know ASCII alone, which makes them quick enough to ask of each character.
func isLower(r rune) bool { return 'a' <= r && r <= 'z' }
func isUpper(r rune) bool { return 'A' <= r && r <= 'Z' }

func isVowel(r rune) bool {
	switch r {
	case 'a', 'e', 'i', 'o', 'u', 'y', 'A', 'E', 'I', 'O', 'U', 'Y':
		return true
	}
	return false
}

func isMark(r rune) bool { return r < utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSymbol(r)) }

// lengthen returns the length of a run that goes on, or else 0.
func lengthen(length int, goesOn bool) int {
	if goesOn {
		return length + 1
	}
	return 0
}

// Tokens estimates the size of the prompt as the model reads it.
func (r Request) Tokens() int {
	if len(r.Tools) == 0 {
		return MessageTokens(r.Messages)
	}
	return MessageTokens(r.Messages) + toolsOverhead + EstimateTokens(r.Tools.String())
}

// MessageTokens estimates the size of messages as the model reads them.
func MessageTokens(messages []api.Message) int {
	size := 0
	for _, message := range messages {
		size += messageOverhead + EstimateTokens(message.Content) + len(message.Images)*pictureTokens
		for _, call := range message.ToolCalls {
			size += toolCallOverhead + EstimateTokens(call.Function.Name+call.Function.Arguments.String())
		}
	}
	return size
}
