package delivery

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	"picoclaw-lite/store"
	"picoclaw-lite/web/template"
)

// CheckTemplate refuses a callback_template or a callback_if that could never work.
func CheckTemplate(setting, text string) error { return templateRoot(setting).Check(text) }

// templateRoot offers the fields of the goclaw body.
func templateRoot(setting string) template.Root {
	return template.Root{
		Setting: setting, Example: "{{.output}} or {{.output_json.urgent}}",
		Texts: []string{
			"call_id", "delivery_id", "agent_id", "status", "output", "finish_reason", "error", "error_code", "model", "host",
		},
		Objects: []string{"output_json", "usage", "tools_run", "metadata", "events", "reading", "sources"},
	}
}

// render runs one of a webhook's templates. Its error is short enough to go into a message.
func (r result) render(setting, text string) (string, error) {
	r.Events = max(1, r.Events) // a call that gathered nothing, such as a trial, is one event
	body, err := store.MarshalText(r)
	if err != nil {
		return "", err
	}
	decoded, _ := template.Decode(body) // it is JSON, and an object
	// The body leaves out what is empty, and a template may still ask for it.
	root, fields := templateRoot(setting), map[string]any{}
	for _, name := range root.Texts {
		fields[name] = ""
	}
	for _, name := range root.Objects {
		fields[name] = nil
	}
	maps.Copy(fields, decoded.(map[string]any))
	root.JSON = looksLikeJSON(text)
	rendered, err := root.Render(text, fields)
	if err != nil {
		return "", fmt.Errorf("%s failed: %.300s", setting, err.Error())
	}
	return strings.TrimSpace(rendered), nil
}

// looksLikeJSON reports whether a template opens a JSON object, perhaps inside an array or a condition.
func looksLikeJSON(text string) bool {
	return regexp.MustCompile(`^(\s|\[|{{-?\s*(if|with|\$)[^}]*}})*{\s*"`).MatchString(text)
}
