package agent

import "strings"

// stream passes on the text of one reply as it arrives, holding back what may
// turn out to be thinking or a tool call. What it has shown since it last
// retracted is, in the end, exactly the answer.
type stream struct {
	show    func(string)
	discard func()
	tools   bool // JSON may be a call

	text    strings.Builder // the reply, from the end of any thinking
	shown   int             // bytes of text
	thought bool
}

func (l *loop) newStream() *stream {
	return &stream{show: l.task.OnText, discard: l.task.OnDiscard, tools: len(l.tools) > 0}
}

func (s *stream) write(piece string) {
	from := max(s.text.Len()-len(thinkClose), 0)
	s.text.WriteString(piece)
	text := s.text.String()
	if end := thinkingEnd(text, from); end >= 0 {
		s.retract()
		s.thought = true
		s.text.Reset()
		s.write(text[end+len(thinkClose):])
		return
	}
	if s.shown == 0 {
		if s.thought && trimStart(text) != text {
			text = trimStart(text)
			s.text.Reset()
			s.text.WriteString(text)
		}
		if s.undecided(trimStart(text)) {
			return
		}
	}
	end := len(text)
	if tag := from + strings.LastIndexByte(text[min(from, end):], '<'); tag >= from && strings.HasPrefix(thinkClose, text[tag:]) {
		end = tag
	}
	if end > s.shown {
		s.show(text[s.shown:end])
		s.shown = end
	}
}

// undecided reports whether a reply that starts like this may be something other than an answer.
func (s *stream) undecided(start string) bool {
	opens := func(text, mark string) bool { return strings.HasPrefix(text, mark) || strings.HasPrefix(mark, text) }
	if opens(start, thinkOpen) || opens(start, callOpen) {
		return true
	}
	if !s.tools {
		return false
	}
	if opens(start, fence) {
		_, start = cutName(strings.TrimLeft(start, "`"))
	}
	return opens(trimStart(strings.TrimPrefix(trimStart(start), "[")), "{")
}

// retract takes back what was shown.
func (s *stream) retract() {
	if s.shown > 0 && s.discard != nil {
		s.discard()
	}
	s.shown = 0
}

// finish shows the rest of the answer.
func (s *stream) finish(answer string) {
	if !strings.HasPrefix(answer, s.text.String()[:s.shown]) {
		s.retract()
	}
	if s.show != nil && len(answer) > s.shown {
		s.show(answer[s.shown:])
	}
}
