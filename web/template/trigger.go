package template

import (
	"net/url"
	"slices"
	"strings"

	"picoclaw-lite/store"
)

// trigger is what a trigger's template sees.
type trigger struct {
	Body  string
	Form  map[string]formField
	value any // a sender's JSON has no type of ours
}

// formField is the values of one field of a form, without the empty ones: a field that was left blank is false.
type formField []string

func (f formField) String() string { return strings.Join(f, ", ") }

// MarshalJSON makes {{json .Form.room}} the text that {{.Form.room}} is.
func (f formField) MarshalJSON() ([]byte, error) { return store.Marshal(f.String()) }

func triggerRoot() Root {
	return Root{
		Setting: "template", Texts: []string{"Body"}, Objects: []string{"JSON", "Form"},
		Example: "{{.Body}} or {{.JSON.title}}",
	}
}

// JSON returns the body's value.
func (t *trigger) JSON() (_ any, err error) {
	if t.value == nil {
		t.value, err = Decode(t.Body)
	}
	if err != nil {
		return nil, problemf("needs JSON, and the body is not JSON: %w", err)
	}
	return t.value, nil
}

// Check refuses a trigger's template that could never work.
func Check(text string) error { return triggerRoot().Check(text) }

// Render turns a trigger's body into the agent's input.
func Render(text, body string, form url.Values) (string, error) {
	if text == "" {
		return body, nil
	}
	return renderSetting("template", text, body, form)
}

// RenderKey gives the text that tells a trigger's burst from others.
func RenderKey(text, body string, form url.Values) (string, error) {
	return renderSetting("gather-key", text, body, form)
}

func renderSetting(flag, text, body string, form url.Values) (string, error) {
	data := &trigger{Body: body, Form: map[string]formField{}}
	for name, values := range form {
		data.Form[name] = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	}
	input, err := triggerRoot().Render(text, data)
	if err != nil {
		return "", store.Errorf(store.Invalid, "the body does not fit the webhook's %s (%v): "+
			"correct the body, or change the template with `webhooks update --%s`", flag, err, flag)
	}
	return input, nil
}
