package input

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	maxMailParts   = 5000
	maxMailDepth   = 20
	maxHeaderBytes = 256 << 10
	mboxMark       = "From " // starts each mail in a mailbox file
)

// isMail wants a header that only a mail program writes. A note that starts with From: and To: is read as it is.
func isMail(head []byte) bool {
	if bytes.HasPrefix(head, []byte(mboxMark)) {
		_, head, _ = bytes.Cut(head, []byte("\n"))
	}
	header, _ := textproto.NewReader(bufio.NewReader(bytes.NewReader(head))).ReadMIMEHeader()
	has := func(name string) bool { return header.Get(name) != "" }
	return has("Received") && (has("From") || has("Return-Path") || len(head) >= headBytes/2 && len(header) > 3) ||
		has("From") && (has("Message-Id") || has("Mime-Version") || has("Content-Type"))
}

// mailbox reads one mail, or each of those in an mbox file.
func (c *conversion) mailbox(source io.Reader) error {
	lines := bufio.NewReader(source)
	if !atMboxMark(lines) {
		return c.mail(lines)
	}
	for atMboxMark(lines) {
		_, _ = lines.ReadSlice('\n')
		one := &mboxMail{lines: lines}
		if err := c.mail(one); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, one); err != nil {
			return damaged("mailbox", err)
		}
	}
	return nil
}

// atMboxMark also wants a header in the next line, since not every program escapes a sentence that starts with From.
func atMboxMark(lines *bufio.Reader) bool {
	if start, _ := lines.Peek(len(mboxMark)); string(start) != mboxMark {
		return false
	}
	start, _ := lines.Peek(512)
	_, next, _ := bytes.Cut(start, []byte("\n"))
	name, _, isHeader := bytes.Cut(next, []byte(":"))
	return isHeader && !bytes.ContainsAny(name, " \n")
}

// mboxMail reads up to the start of the next mail.
type mboxMail struct {
	lines      *bufio.Reader
	line       []byte
	afterBlank bool
}

func (m *mboxMail) Read(p []byte) (n int, err error) {
	if len(m.line) == 0 {
		if m.afterBlank && atMboxMark(m.lines) {
			return 0, io.EOF
		}
		m.line, err = m.lines.ReadSlice('\n')
		if len(m.line) == 0 {
			return 0, err
		}
		m.afterBlank = len(bytes.TrimSpace(m.line)) == 0
	}
	n = copy(p, m.line)
	m.line = m.line[n:]
	return n, nil
}

func (c *conversion) mail(source io.Reader) error {
	limited := &io.LimitedReader{R: source, N: maxHeaderBytes}
	message, err := mail.ReadMessage(limited)
	if limited.N == 0 {
		return errors.New("the mail's header is longer than the limit of 256 KiB")
	} else if err != nil {
		return damaged("mail", err)
	}
	limited.N = 1 << 62 // the body has other limits
	for _, name := range []string{"From", "Reply-To", "To", "Cc", "Date", "Subject"} {
		if value := message.Header.Get(name); value != "" {
			fmt.Fprintf(c.out, "%s: %s\n", name, decodeWords(value))
		}
	}
	c.mailPart(newPart(textproto.MIMEHeader(message.Header), message.Body, "text/plain"))
	fmt.Fprint(c.out, "\n")
	return nil
}

func decodeWords(value string) string {
	decoder := mime.WordDecoder{CharsetReader: charset.NewReaderLabel}
	if decoded, err := decoder.DecodeHeader(value); err == nil {
		value = decoded
	}
	return oneLine(value)
}

// A part is a mail's body or an attachment, with its transfer encoding undone.
type part struct {
	body                   io.Reader
	contentType, mediaType string
	boundary, fileName     string
	embedded               bool // shown within the text, as logos and pasted screenshots are
}

func newPart(header textproto.MIMEHeader, body io.Reader, defaultType string) part {
	switch strings.ToLower(strings.TrimSpace(header.Get("Content-Transfer-Encoding"))) {
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	case "base64":
		padding := runes.Predicate(func(r rune) bool { return r == '=' || r <= ' ' })
		body = base64.NewDecoder(base64.RawStdEncoding, transform.NewReader(body, runes.Remove(padding)))
	}
	contentType := cmp.Or(header.Get("Content-Type"), defaultType)
	mediaType, params, _ := mime.ParseMediaType(contentType)
	disposition, details, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	return part{
		body: body, contentType: contentType, mediaType: mediaType, boundary: params["boundary"],
		fileName: fmt.Sprintf("%.100s", decodeWords(cmp.Or(details["filename"], params["name"]))),
		embedded: disposition == "inline" || disposition == "" && header.Get("Content-Id") != "",
	}
}

// mailPart reads a part, or names it as skipped.
func (c *conversion) mailPart(p part) {
	c.mailParts++
	if c.mailParts > maxMailParts {
		c.abort(&FileError{fmt.Errorf("it has more than the limit of %d mail parts; send fewer at once", maxMailParts)})
		return
	}
	c.mailDepth++
	defer func() { c.mailDepth-- }()
	var err error
	switch {
	case c.mailDepth > maxMailDepth:
		err = fmt.Errorf("it lies deeper than the limit of %d levels", maxMailDepth)
	case strings.HasPrefix(p.mediaType, "multipart/") && p.boundary != "":
		err = c.multipart(p)
	case p.mediaType == "message/rfc822":
		fmt.Fprint(c.out, "\n[Attached mail]\n")
		err = c.mailbox(p.body)
	case strings.HasSuffix(p.mediaType, "-signature"):
		err = textless{errors.New("it is a digital signature")}
	default:
		read := c.keep(p)
		err = read()
	}
	if err != nil {
		c.skip(cmp.Or(p.fileName, "a part of the type "+cmp.Or(p.mediaType, "unknown")), err)
	}
}

// multipart holds back the plain one of a body's alternatives, which is often a mere stub,
// and reads it only if no HTML among them has text.
func (c *conversion) multipart(whole part) error {
	defaultType := "text/plain"
	if whole.mediaType == "multipart/digest" {
		defaultType = "message/rfc822"
	}
	var readPlain func() error
	var err error
	parts, htmlBefore := multipart.NewReader(whole.body, whole.boundary), c.htmlWithText
	for c.ctx.Err() == nil {
		raw, nextErr := parts.NextRawPart()
		if nextErr == io.EOF { // a wrapped EOF means that the last boundary is missing
			break
		} else if nextErr != nil {
			err = damaged("mail", nextErr)
			break
		}
		switch p := newPart(raw.Header, raw, defaultType); {
		case p.mediaType == "text/x-amp-html" || p.mediaType == "text/watch-html": // the body once more
		case whole.mediaType == "multipart/alternative" && p.mediaType == "text/plain" && readPlain == nil:
			readPlain = c.keep(p)
		default:
			c.mailPart(p)
		}
	}
	if readPlain != nil && c.htmlWithText == htmlBefore {
		return cmp.Or(readPlain(), err)
	}
	return err
}

// keep spools a part, and returns the function that reads it. A part that was cut off is still worth reading.
func (c *conversion) keep(p part) (read func() error) {
	file, cutOff := c.spool(func(w io.Writer) error {
		if _, err := io.Copy(w, p.body); err != nil {
			return damaged("end of it", err)
		}
		return nil
	})
	return func() error { return cmp.Or(c.attachment(p, file), cutOff) }
}

func (c *conversion) attachment(p part, file File) error {
	file.Name, file.ContentType = p.fileName, p.contentType
	found, err := detect(file)
	switch {
	case err != nil:
		return err
	case found.Kind == KindPicture && p.embedded && isDecoration(file):
		return textless{errors.New("it is a small picture within the text, such as a logo")}
	case p.fileName != "":
		fmt.Fprintf(c.out, "\n[Attachment: %s]", p.fileName)
	}
	fmt.Fprint(c.out, "\n")
	defer fmt.Fprint(c.out, "\n")
	return c.convert(file, found)
}

func isDecoration(file File) bool {
	picture, _ := inspectPicture(file)
	return min(picture.Width, picture.Height) < 200 || max(picture.Width, picture.Height) <= 300 ||
		strings.Contains(strings.ToLower(file.Name), "logo")
}
