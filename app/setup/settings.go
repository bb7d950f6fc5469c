// Package setup lists the settings of agents and webhooks, and moves them and the cron jobs between the store
// and a set-up file in TOML.
package setup

import "slices"

// The stages of a call, by which --help groups the settings.
const (
	acceptStage  = "1. Accept"
	prepareStage = "2. Prepare"
	askStage     = "3. Ask"
	checkStage   = "4. Check"
	deliverStage = "5. Deliver"
)

// Setting is one setting of a webhook or an agent. Its name is its key in a file and, with dashes, its flag.
type Setting struct {
	Stage, Name string
	Kind        Kind
	Usage       string
}

// Kind says how the text of a flag or a file becomes a setting's value, and which control the dashboard gives it.
type Kind string

// The kinds of settings.
const (
	Text      Kind = ""
	Switch    Kind = "switch"
	Number    Kind = "number"
	List      Kind = "list"
	Allowlist Kind = "allowlist" // a list that is "none" when it is empty
	Path      Kind = "folder"
	JSONFile  Kind = "json"
	TextFile  Kind = "file"    // a second flag for a setting that is text, whose name ends in -file
	Headers   Kind = "headers" // one for each use of its flag, whose name is singular
)

// ProfileSettings are those that agents and webhooks share.
func ProfileSettings() []Setting {
	return []Setting{
		{askStage, "model", Text, "use Ollama's `MODEL` instead of the configured one"},
		{askStage, "instructions", Text, "the `TEXT` that the model is always told"},
		{askStage, "instructions", TextFile, "read the instructions from `FILE`"},
		{askStage, "tools", Allowlist, "offer these `TOOLS`; files is the five file tools, and none and default work too"},
		{askStage, "tools_optional", Switch, "let a model that cannot use tools answer without them"},
		{askStage, "skills", Allowlist, "allow these `SKILLS`; or none, or default"},
		{askStage, "workspace", Path, "let the model read `DIR`, and write there with tools that you name"},
		{askStage, "bootstrap_files", Switch, "make instructions of the workspace's AGENTS.md, SOUL.md and their kin"},
		{askStage, "temperature", Number, "sample at `T`, from 0 to 2"},
		{askStage, "max_tokens", Number, "let a reply have up to `N` tokens"},
		{askStage, "think", Text, "let the model think first, at this `LEVEL`: off, on, low, medium or high"},
	}
}

// WebhookSettings are those of a webhook, in the order of the stages.
func WebhookSettings() []Setting {
	return slices.Concat([]Setting{
		{acceptStage, "require_hmac", Switch, "take signed requests only"},
		{acceptStage, "rate_limit_per_min", Number, "allow `N` calls a minute (default: only the tenant's limit)"},
		{acceptStage, "ip_allowlist", List, "allow only these addresses or `RANGES`"},
		{acceptStage, "template", Text, "make a trigger's input with this Go `TEMPLATE` of .Body or .JSON"},
		{acceptStage, "template", TextFile, "read the template from `FILE`"},
		{acceptStage, "mode", Text, "whether a trigger's sender waits for the answer, as a `MODE`: sync or async"},
		{acceptStage, "gather", Text, "join the triggers that come within `DURATION`, such as 1m, into one call"},
		{acceptStage, "gather_key", Text, "join only triggers for which this `TEMPLATE` gives the same text"},
		{acceptStage, "expire", Text, "give up a call that has not started `DURATION` after its newest event"},
		{acceptStage, "priority", Text, "queue its calls at this `PRIORITY`: high, normal or low"},
		{prepareStage, "notes", Path, "show the model the passages in `DIR` that best match the input"},
	}, ProfileSettings(), []Setting{
		{checkStage, "output_schema", JSONFile, "answer in JSON that fits the JSON Schema in `FILE`"},
		{checkStage, "labels", List, "answer with exactly one of these `LABELS`, as in spam,ham"},
		{deliverStage, "callback_url", Text, "post results to `URL`, unless the call names another"},
		{deliverStage, "callback_format", Text, "post them as `FORMAT`: goclaw, text, ntfy, discord, slack or telegram"},
		{deliverStage, "callback_template", Text, "make the message with this Go `TEMPLATE` of .output or .error"},
		{deliverStage, "callback_if", Text, "skip an answer for which this `TEMPLATE` gives nothing or false"},
		{deliverStage, "callback_headers", Headers, "send this `HEADER`, written as 'Name: value'; it is never shown again"},
	})
}
