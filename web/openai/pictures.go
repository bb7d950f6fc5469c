package openai

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
)

// savedPrefix begins the URL that stands for a picture which was taken out of the request.
const savedPrefix = "saved:"

// takePictures saves the data: URLs of a request as files, and returns the rest of its JSON.
// It never holds one in memory, since they are nearly all of a large request.
func takePictures(body *web.Upload) (rest []byte, pictures []store.File, err error) {
	text, inString := bufio.NewReader(body.Open()), false
	for len(rest) <= store.MaxInput {
		next, err := text.ReadByte()
		if errors.Is(err, io.EOF) {
			return rest, pictures, nil
		} else if err != nil {
			return nil, nil, err
		}
		rest = append(rest, next)
		switch {
		case inString && next == '\\':
			escaped, _ := text.ReadByte() // the decoder reports a text that ends here
			rest = append(rest, escaped)
		case next != '"':
		case !inString && startsDataURL(rest, text):
			picture, err := body.SaveBase64("image_url", "", stringContent{text})
			if err != nil {
				return nil, nil, err
			}
			rest, pictures = fmt.Appendf(rest, "%s%d", savedPrefix, len(pictures)), append(pictures, picture)
			inString = true // its closing quote is still to come
		default:
			inString = !inString
		}
	}
	return nil, nil, store.Errorf(store.TooLarge, "the request has over %d bytes besides its pictures: send less", store.MaxInput)
}

// startsDataURL reports whether the string that has just been opened is a data: URL in base64,
// under the key url or image_url.
func startsDataURL(before []byte, text *bufio.Reader) bool {
	key := bytes.TrimRight(before[:len(before)-1], ": \t\r\n")
	if !bytes.HasSuffix(key, []byte(`"url"`)) && !bytes.HasSuffix(key, []byte(`"image_url"`)) {
		return false
	}
	start, _ := text.Peek(256) // a shorter text is all there
	value, _, _ := bytes.Cut(start, []byte(`"`))
	return bytes.HasPrefix(value, []byte("data:")) && bytes.Contains(value, []byte(";base64,"))
}

// stringContent reads a JSON string of base64 up to its closing quote, without the escapes that encoders put in it.
type stringContent struct{ text *bufio.Reader }

func (s stringContent) Read(into []byte) (int, error) {
	ahead, _ := s.text.Peek(max(s.text.Buffered(), len(`\u002b`)))
	size := len(`\/`)
	switch special := bytes.IndexAny(ahead, `"\`); {
	case len(ahead) < size: // there would be a quote and a brace
		return 0, io.ErrUnexpectedEOF
	case special < 0:
		return s.text.Read(into[:min(len(into), len(ahead))])
	case special > 0:
		return s.text.Read(into[:min(len(into), special)])
	case ahead[0] == '"':
		return 0, io.EOF
	case ahead[1] == 'u':
		size = min(len(ahead), len(`\u002b`))
	}
	var unescaped string
	err := json.Unmarshal(fmt.Appendf(nil, `"%s"`, ahead[:size]), &unescaped)
	_, _ = s.text.Discard(size) // it was peeked at
	return copy(into, unescaped), err
}
