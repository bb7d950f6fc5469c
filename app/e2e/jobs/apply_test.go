package jobs

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
)

const secret = "0123456789abcdef0123456789abcdef"

// apply runs the command on a file with this text. Its other arguments are flags and variables.
func (f fixture) apply(text string, args ...string) rig.Result {
	command := f.Home.Command("apply", f.write("git/setup.toml", text))
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			command.Args = append(command.Args, arg)
		} else {
			command.Env = append(command.Env, arg)
		}
	}
	return f.Home.Finish(command)
}

func (f fixture) mustApply(text string, args ...string) string {
	f.T.Helper()
	result := f.apply(text, args...)
	f.Exits(result, 0)
	return result.Stdout
}

// stored is all that the home says of its records, with their ids and times.
func (f fixture) stored() string {
	return f.Home.Must("agents", "list", "--json") + f.Home.Must("webhooks", "list", "--all", "--json") + f.Home.Must("cron", "list", "--json")
}

// movesToAnEmptyHome checks that the export changes nothing here and makes its own bytes elsewhere. It returns that home.
func (f fixture) movesToAnEmptyHome() fixture {
	f.T.Helper()
	exported, before := f.Home.Must("export"), f.stored()
	f.Equal(f.mustApply(exported), "Nothing to change.\n")
	f.Equal(f.stored(), before)

	var variables []string
	for _, name := range regexp.MustCompile(`\w+_CALLBACK_URL`).FindAllString(exported, -1) {
		variables = append(variables, name+"="+f.Receiver.URL+"/token", strings.TrimSuffix(name, "URL")+"HEADERS=Tags: new")
	}
	empty := fixture{rig.NewSerial(f.T)}
	empty.mustApply(exported, variables...)
	f.Equal(empty.Home.Must("export"), exported)
	f.Equal(empty.mustApply(exported, append(variables, "--prune")...), "Nothing to change.\n")
	return empty
}

func TestAnExportIsPlainAndHoldsNoSecret(t *testing.T) {
	f := newFixture(t)
	f.Equal(f.Home.Must("export"), "[agents.main]")
	f.True(!rig.Exists(f.Home.Dir))
	f.Home.Must("agents", "create", "--name", "brief", "--instructions", "Be brief.\nSay \"done\".", "--temperature", "0", "--tools", "none")
	f.Home.Webhook("front-door", "--agent", "brief", "--callback-url", f.Receiver.URL+"/t0ken", "--callback-header", "Authorization: Bearer t0ken",
		"--output-schema", f.write("schema.json", `{"type":"object"}`), "--require-hmac")
	f.Home.Webhook("front door", "--callback-url", f.Receiver.URL, "--labels", "yes,no")
	f.Home.Must("cron", "add", "-n", "check", "-m", "All well?", "--every", "90m", "--webhook", "front-door")
	f.Home.Must("cron", "disable", "check")
	f.Equal(f.Home.Must("export"), `[agents.brief]
instructions = '''
Be brief.
Say "done".'''
tools = []
temperature = 0

[agents.main]

[cron.check]
webhook = "front-door"
every = "1h30m"
message = "All well?"
disabled = true

[webhooks."front door"]
secret = { env = "WEBHOOK_FRONT_DOOR_`+strings.ToUpper(store.Fingerprint("front door")[:6])+`_SECRET" }
mode = "sync"
labels = ["yes","no"]
callback_url = "`+f.Receiver.URL+`"

[webhooks.front-door]
agent = "brief"
secret = { env = "WEBHOOK_FRONT_DOOR_SECRET" }
require_hmac = true
mode = "sync"
output_schema = '''
{
  "type": "object"
}'''
callback_url = { env = "WEBHOOK_FRONT_DOOR_CALLBACK_URL" }
callback_headers = { env = "WEBHOOK_FRONT_DOOR_CALLBACK_HEADERS" }`)
	f.movesToAnEmptyHome()
}

func TestAnyTextAndNameSurvivesAnExport(t *testing.T) {
	f := newFixture(t)
	f.Home.Must("agents", "update", "main", "--name", "boss", "--think", "low")
	for i, text := range []string{
		"a'''b\nc", "ends in\na quote'", `C:\new "x"`, "cr\r\nlf", "\n  edges \n", "bell\a del\x7f \u2028 \ufeff", "<b>&日本\t😀", `"""`, "\\\nx",
	} {
		f.Home.Webhook(fmt.Sprintf(`门.%d "x"`, i), "--template", text, "--instructions", text)
		f.Home.Must("cron", "add", "-n", fmt.Sprint(i), "-m", text, "--cron", "0 9 * * *", "--tz", "Asia/Tokyo", "--file", f.write("a b.log", "x"))
	}
	f.movesToAnEmptyHome()
}

func TestAHomeOfFormat1MovesToo(t *testing.T) {
	f := newFixture(t)
	f.Home.Must("restore", filepath.Join("..", "formats", "testdata", "1", "backup.tar.gz"))
	f.Holds(f.Home.Must("export"), `workspace = "agents/`, "tools_optional = true", "bootstrap_files = true")
	moved := f.movesToAnEmptyHome()
	moved.Start()
	moved.Ollama.Script(ollamatest.ToolCall("write_file", `{"path":"a.txt","content":"kept"}`))
	moved.Home.Must("send", "-n", "door", "Write it down.")
	f.Equal(moved.Shell("cat home/agents/*/workspace/a.txt"), "kept")
}

func TestARevokedWebhookAndItsJobsAreNotExportedAndNotRevived(t *testing.T) {
	f := newFixture(t)
	const file = "[webhooks.a]\nsecret = { env = 'S' }\n[cron.j]\nwebhook = 'a'\nevery = '1h'\nmessage = 'Go.'"
	f.mustApply(file, "S="+secret)
	f.Home.Must("webhooks", "revoke", "a")
	f.Equal(f.Home.Must("export"), "[agents.main]")
	f.Exits(f.apply(file, "S="+secret), 1, "line 2: secret is or was that of the webhook a")
	f.Holds(f.mustApply(file), "create webhooks.a with the secret wh_", "update cron.j: disabled")
	f.Home.Must("cron", "run", "j")
}

func TestApplyChangesOnlyWhatDiffersAndARunningGatewayNotices(t *testing.T) {
	f := newFixture(t)
	f.Start()
	const job = "[cron.j]\nevery = '3600'\nmessage = 'Go.'\n"
	const first = job + "[webhooks.a]\ntools = ['Files']\nmax_tokens = 9\nmode = 'SYNC'"
	before := f.stored()
	f.Equal(f.mustApply(first, "--dry-run"), "create webhooks.a\ncreate cron.j\n")
	f.Equal(f.stored(), before)

	issued := regexp.MustCompile(`wh_\w+`).FindString(f.mustApply(first))
	before, jobs := f.stored(), f.Home.Must("cron", "list", "--json")
	f.Equal(f.mustApply(first), "Nothing to change.\n")
	f.Equal(f.stored(), before)

	f.Equal(f.mustApply(job+"[webhooks.A]\nname = 'b'\ninstructions = 'Rhyme.'"), "update webhooks.A: name, instructions, tools, max_tokens\n")
	f.Equal(f.Home.Must("cron", "list", "--json"), jobs)
	f.Answers(f.Post("/v1/webhooks/b/trigger", "Hi.", rig.Bearer(issued)), 200)
	f.Holds(f.LastRequest().Prompt(), "Rhyme.")
	f.Equal(len(f.LastRequest().Tools), 0)

	f.Equal(f.mustApply("[cron.j]\nevery = '1s'\nmessage = 'Tick.'"), "update cron.j: every, message\n")
	f.Holds(f.Ollama.Await(2)[1].Prompt(), "Tick.")
}

func TestSecretsComeFromVariablesAndFilesAndStayWhenUnset(t *testing.T) {
	f := newFixture(t)
	f.Start()
	const file = "[webhooks.a]\nmode = 'async'\nsecret = { env = 'S' }\ncallback_url = { env = 'U' }\ncallback_headers = { env = 'H' }"
	url, headers := "U="+f.Receiver.URL+"/t0ken", "H=Authorization: Bearer one\r\nTags: x\n"
	f.Exits(f.apply(file, headers), 1, "line 4: callback_url needs a value: put it in the variable U")
	f.Exits(f.apply(file, url), 1, "line 5: callback_headers needs a value: put it in the variable H")
	f.Equal(f.mustApply(file, url, headers, "S="+secret), "create webhooks.a\n")
	f.Equal(f.mustApply(file), "Nothing to change.\n")
	f.Equal(f.mustApply(file, "H=Authorization: Bearer two"), "update webhooks.a: callback_headers\n")
	f.Exits(f.apply(file, "U="+rig.NewReceiver(t).URL), 1, "line 5: callback_headers needs a value")

	f.Answers(f.Post("/v1/webhooks/a/trigger", "Hi.", rig.Bearer(secret)), 202)
	callback := f.NextCallback()
	f.Equal(callback.Path+" "+callback.Header.Get("Authorization"), "/t0ken Bearer two")

	f.write("git/keys/a", "\ufeffnew-"+secret+"\r\n")
	f.Equal(f.mustApply(strings.Replace(file, "env = 'S'", "file = 'keys/a'", 1)), "update webhooks.a: secret\n")
	f.Answers(f.Post("/v1/webhooks/a/trigger", "Hi.", rig.Bearer(secret)), 401)
	f.Answers(f.Post("/v1/webhooks/a/trigger", "Hi.", rig.Bearer("new-"+secret)), 202)
}

func TestPathsStartAtTheFileHoweverItWasSaved(t *testing.T) {
	f := newFixture(t)
	dir := filepath.Dir(f.write("git/notes/rules.md", "Be kind.\n"))
	const file = "[webhooks.a]\nnotes = 'notes'\ninstructions.file = 'notes/rules.md'\ntemplate = '''\nA\n{{.Body}}'''\n" +
		"[cron.j]\nevery = '1h'\nmessage = 'Go.'\nfiles = ['notes/rules.md']\n"
	f.mustApply(file)
	f.Holds(f.Home.Must("export"), `notes = "`+dir+`"`, `instructions = "Be kind."`, `files = ["`+dir+`/rules.md"]`)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	f.NoErr(err)
	for _, saved := range []string{"\ufeff" + file, strings.ReplaceAll(file, "\n", "\r\n"), utf16} {
		f.Equal(f.mustApply(saved), "Nothing to change.\n")
	}
}

func TestPruneRemovesTheRestButNotMainOrTheJobsOfAgents(t *testing.T) {
	f := newFixture(t, "tools.cron.enabled", "true")
	const kept = "[webhooks.kept]\ntools = ['cron']\n"
	f.mustApply(kept + "[agents.x]\n[webhooks.gone]\nagent = 'x'\n[cron.j]\nevery = '1h'\nmessage = 'Go.'")
	f.Start()
	f.Ollama.Script(ollamatest.ToolCall("cron", `{"action":"add","message":"Remind me.","every_seconds":3600}`))
	f.Home.Must("send", "-n", "kept", "Every hour, please.")
	f.Lacks(f.Home.Must("export"), "Remind me.")

	f.Equal(f.mustApply(kept), "Nothing to change.\n")
	f.Exits(f.apply("# empty", "--prune"), 1, "has no agent, webhook or job")
	f.Exits(f.apply(kept+"agent = 'x'", "--prune"), 1, "line 3: agent_id:")
	const removals = "remove cron.j\nremove webhooks.gone\nremove agents.x\n"
	f.Equal(f.mustApply(kept, "--prune", "--dry-run"), removals)
	f.Equal(f.mustApply(kept, "--prune"), removals)
	f.Equal(f.mustApply(kept, "--prune"), "Nothing to change.\n")
	f.Holds(f.Home.Must("cron", "list"), "Remind me.")
	f.Holds(f.Home.Must("webhooks", "show", "gone"), "revoked")
}

func TestANameThatTwoRecordsHaveIsRefused(t *testing.T) {
	f := newFixture(t)
	one, other := f.Home.Webhook("twin"), f.Home.Webhook("other")
	f.Home.Must("webhooks", "update", "other", "--name", "twin")
	f.Exits(f.apply("\n[webhooks.twin]"), 1, `line 2: "twin" is ambiguous`, one.ID, other.ID)
	exported := f.Home.Run("export")
	f.Exits(exported, 1, `"twin" is ambiguous`)
	f.Equal(exported.Stdout, "")
	f.Equal(f.mustApply("[agents.new]"), "create agents.new\n")
}

func TestAMistakeNamesItsLineAndChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.Home.Webhook("old")
	before := f.stored()
	const job = "[cron.j]\nmessage = 'Go.'\n"
	for mistake, want := range map[string]string{
		"mode = async":                           "line 4",
		"[webhook.x]":                            "line 4: settings go below",
		"[[cron]]":                               "line 4: settings go below",
		"[[webhooks.x]]":                         "line 4: settings go below",
		"[webhooks.A]":                           "another table has the name",
		"max_token = 5":                          "line 4: max_token is no setting: use name, agent, secret",
		"instructions_file = 'x'":                "line 4: instructions_file is no setting",
		"max_tokens = '5'":                       "line 4: max_tokens must be a whole number",
		"tools = 'files'":                        "line 4: tools must be an array",
		"tools = ['nope']":                       "line 4: tools:",
		"temperature = nan":                      "line 4: temperature:",
		"temperature = 3":                        "line 4: temperature is 3",
		"gather = 'soon'":                        "line 4: gather",
		"mode = 'later'":                         "line 4: mode",
		"template = '{{'":                        "line 4: ",
		"notes = 'missing'":                      "line 4: notes",
		"workspace = 'agents/../workspace'":      "line 4: workspace",
		"instructions = { file = 'missing' }":    "line 4: instructions: open",
		"instructions = { path = 'x' }":          "line 4: instructions must be a string",
		"output_schema = '{'":                    "line 4: output_schema:",
		"secret = 'short'":                       "line 4: secret needs 24",
		"secret = 5":                             "line 4: secret needs 24",
		"callback_url = 'ftp://127.0.0.1/'":      "line 4: callback_url:",
		"callback_headers = { Priority = 5 }":    "line 4: callback_headers must be",
		job:                                      "line 4: every must be",
		job + "cron = 'often'":                   "line 6: cron:",
		job + "every = '1h'\nwebhook = 'nobody'": "line 7: webhook:",
		job + "every = '1h'\nfiles = ['.']":      "line 7: files:",
		job + "every = '1h'\nwebhook = 'old'":    "the webhook is revoked",
	} {
		f.Exits(f.apply("[agents.main]\nmodel = 'other'\n[webhooks.a]\n"+mistake, "--prune"), 1, "setup.toml", want)
	}
	f.Equal(f.stored(), before)
}

func TestATenantHasASetUpOfItsOwn(t *testing.T) {
	f := newFixture(t)
	f.Home.Webhook("mine")
	f.Home.Must("tenants", "create", "--name", "lab")
	f.Lacks(f.mustApply("[webhooks.theirs]", "--tenant=lab", "--prune"), "mine")
	f.Holds(f.Home.Must("export", "--tenant", "lab"), "theirs")
	f.Lacks(f.Home.Must("export"), "theirs")
}
