package trigger

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/template"
)

const (
	// A body over longText is kept apart from the words that a template puts around it, which then say what to do
	// with it if it must be read in parts. One over largeText is stored as a file.
	longText  = 8 << 10
	largeText = 64 << 10
	maxFields = 1000
	// filePlace is the .Body of a request that has only files, so that a template shows where they go.
	filePlace = "\uFFFC"
)

// Payload is a sender's body, decoded.
type Payload struct {
	// Text is a plain body, or a form's fields, one on each line. JSON is the JSON part of a multipart body.
	Text, JSON string
	Form       url.Values
	Files      []store.File
	// Hash is the same whatever the sender's boundary or packing, which may change with each attempt.
	Hash string

	fields int
}

// Decode unpacks a body. plainText tells text from a file of another type.
func Decode(body *web.Upload, header http.Header, plainText func([]byte, string) (string, bool)) (p Payload, err error) {
	if err := unpack(body, header.Get("Content-Encoding")); err != nil {
		return p, err
	}
	contentType := header.Get("Content-Type")
	mediaType, params, _ := mime.ParseMediaType(contentType) // without one, the bytes tell
	if mediaType == "multipart/form-data" || mediaType == "multipart/mixed" {
		err := p.readParts(body, multipart.NewReader(body.Open(), params["boundary"]), plainText)
		files, _ := store.MarshalText(p.Files) // it is only text and numbers
		p.Hash = store.Fingerprint(p.Text, files)
		return p, cmp.Or(broken("multipart", err), checkNesting(p.JSON))
	}
	p.Hash = body.ContentHash()
	if body.Bytes == nil {
		body.File.ContentType = contentType
		p.Files = []store.File{body.File}
		return p, nil
	}
	content := web.FormPayload(body.Bytes)
	text, isText := plainText(content, contentType)
	if !isText {
		file, err := body.Save("", contentType, bytes.NewReader(content))
		p.Files = []store.File{file}
		return p, err
	}
	p.Text = text
	if mediaType == "application/x-www-form-urlencoded" {
		p.readForm(text)
	}
	return p, checkNesting(p.Text)
}

func checkNesting(text string) error {
	if json.Valid([]byte(text)) {
		return web.CheckNesting([]byte(text))
	}
	return nil
}

func unpack(body *web.Upload, encoding string) error {
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "", "identity":
		return nil
	case "gzip", "x-gzip":
		unpacked, err := gzip.NewReader(body.Open())
		if err == nil {
			err = body.Replace(unpacked)
		}
		return broken("gzip", err)
	}
	return store.Errorf(store.Invalid, "Content-Encoding %.40q is not supported: use gzip, or none", encoding)
}

// broken blames the sender for an error that has no explanation yet.
func broken(format string, err error) error {
	if store.CodeOf(err) == store.Internal {
		return store.Errorf(store.Invalid, "the body is not whole %s (%v): check its headers, and send it again", format, err)
	}
	return err
}

// readForm decodes a form as a program encodes it. curl labels every body so, and any other stays as it is.
func (p *Payload) readForm(encoded string) {
	isUnescaped := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }
	if strings.ContainsFunc(encoded, isUnescaped) || strings.Count(encoded, "&") >= maxFields {
		return
	}
	var form Payload
	for pair := range strings.SplitSeq(encoded, "&") {
		encodedName, encodedValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(encodedName)
		value, valueErr := url.QueryUnescape(encodedValue)
		isField := strings.Count(pair, "=") == 1 && name != "" && !strings.ContainsAny(encodedName, "/:?{<")
		isSum := pair == encoded && strings.Contains(encodedName, "+") // such as 2+2=?
		if !isField || isSum || nameErr != nil || valueErr != nil || !utf8.ValidString(name+value) {
			return
		}
		form.addField(name, strings.ReplaceAll(value, "\r\n", "\n"))
	}
	p.Text, p.Form = form.Text, form.Form
}

func (p *Payload) addField(name, value string) {
	if p.Form == nil {
		p.Form = url.Values{}
	}
	p.Form.Add(name, value)
	p.fields++
	if name != "" { // a part of multipart/mixed has none
		value = name + ": " + value
	}
	p.Text = strings.TrimPrefix(p.Text+"\n"+value, "\n")
}

func (p *Payload) readParts(body *web.Upload, parts *multipart.Reader, plainText func([]byte, string) (string, bool)) error {
	room := int64(store.MaxInput) // for all that is not a file
	for range maxFields {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a body that ends too soon
			for i := range p.Files {
				p.Files[i].Optional = p.JSON != ""
			}
			return nil
		} else if err != nil {
			return err
		}
		contentType := part.Header.Get("Content-Type")
		var start []byte
		if part.FileName() == "" || p.JSON == "" && strings.Contains(contentType, "json") {
			if start, err = io.ReadAll(io.LimitReader(part, room+1)); err != nil {
				return err
			}
			if text, isText := plainText(start, contentType); isText && int64(len(start)) <= room {
				room -= int64(len(start))
				p.addField(part.FormName(), text)
				isObject := strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
				if p.JSON == "" && (isObject || strings.Contains(contentType, "json")) {
					p.JSON = text
				}
				continue
			}
		}
		file, err := body.Save(part.FileName(), contentType, io.MultiReader(bytes.NewReader(start), part))
		if err != nil {
			return err
		}
		if file.Size > 0 { // a browser sends an empty one for a field in which no file was chosen
			p.Files = append(p.Files, file)
		}
	}
	return store.Errorf(store.Invalid, "the body has over %d parts: send fewer", maxFields)
}

// TextInput is Input for a message that a person has typed or piped. A form in it is read as a trigger's is.
func TextInput(source string, message store.Message, body *web.Upload) ([]store.Message, error) {
	p := Payload{Text: message.Content, Files: message.Files}
	if strings.Contains(source, ".Form") {
		p.readForm(strings.TrimSpace(p.Text))
	}
	return p.Input(source, body)
}

// bodyFor is the text that a template gets as the body. The JSON part stands for it only if the template asks
// for JSON or there is no other field, so that none is lost unseen.
func (p Payload) bodyFor(source string) string {
	if p.JSON != "" && (strings.Contains(source, ".JSON") || p.fields == 1) {
		return p.JSON
	}
	return p.Text
}

// Input makes a call's messages of the payload, through a webhook's template.
func (p Payload) Input(source string, body *web.Upload) ([]store.Message, error) {
	text := p.bodyFor(source)
	if text == "" && len(p.Files) > 0 {
		text = filePlace
	}
	rendered, err := template.Render(source, text, p.Form)
	switch {
	case err != nil && text == filePlace:
		return nil, store.Errorf(store.Invalid, "%v; a template sees no file, and no body of over %d bytes", err, store.MaxInput)
	case err != nil && p.Form == nil && strings.Contains(source, ".Form"):
		return nil, store.Errorf(store.Invalid, "%v; the body is no form, whose values must be URL-encoded, "+
			"as by curl's --data-urlencode, and whose Content-Type is application/x-www-form-urlencoded", err)
	case err != nil:
		return nil, err
	case strings.TrimSpace(rendered) == "" && strings.TrimSpace(text) != "" && len(p.Files) == 0:
		return nil, store.Errorf(store.Invalid, "the webhook's template makes no text of this body, so the model is not asked: "+
			"correct the body, or change the template with `webhooks update --template`")
	}
	before, after, shownWhole := strings.Cut(rendered, text)
	middle := store.Message{Role: "user", Content: text, Files: p.Files}
	switch {
	case text == filePlace:
		middle.Content, after = "", strings.ReplaceAll(after, filePlace, "")
	case !shownWhole || len(text) <= longText:
		middle.Content = rendered
		return []store.Message{middle}, nil
	case len(text) > largeText:
		file, err := body.Save("", "text/plain; charset=utf-8", strings.NewReader(text))
		if err != nil {
			return nil, err
		}
		middle.Content, middle.Files = "", slices.Insert(p.Files, 0, file)
	}
	before, after = strings.TrimSpace(before), strings.TrimSpace(after)
	return store.CleanMessages("input", []store.Message{{Content: before}, middle, {Content: after}})
}
