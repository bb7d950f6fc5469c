package jobs

import "testing"

func TestTwoTablesCannotBothChangeOneRecord(t *testing.T) {
	f := newFixture(t)
	f.Home.Webhook("b")
	f.Home.Must("agents", "update", "main", "--name", "boss")
	before := f.stored()
	f.Exits(f.apply("[webhooks.a]\nname = 'b'\n[webhooks.b]\nname = 'c'"), 1, "line 3:", `webhooks.a stands for "b" too`)
	f.Exits(f.apply("[agents.boss]\n[agents.main]"), 1, "line 2:", `agents.boss stands for "boss" too`)
	f.Equal(f.stored(), before)
}

func TestADisabledJobMovesFromARevokedWebhookToItsSuccessor(t *testing.T) {
	f := newFixture(t)
	const file = "[webhooks.a]\n[cron.j]\nwebhook = 'a'\nevery = '1h'\nmessage = 'Go.'\ndisabled = true"
	f.mustApply(file)
	f.Home.Must("webhooks", "revoke", "a")
	f.Holds(f.mustApply(file), "update cron.j: webhook")
	f.Home.Must("cron", "run", "j")
	f.Equal(f.mustApply(file), "Nothing to change.\n")
}

func TestHeadersMayBeAListATableOrLines(t *testing.T) {
	f := newFixture(t)
	file := "[webhooks.a]\ncallback_url = '" + f.Receiver.URL + "'\ncallback_headers = "
	f.mustApply(file + `"Tags: x\nPriority: 5"`)
	for _, headers := range []string{`{ Tags = "x", Priority = "5" }`, `["Tags: x", "Priority: 5"]`, `["Tags: x", { env = "H" }]`} {
		f.Equal(f.mustApply(file+headers, "H=Priority: 5"), "Nothing to change.\n")
	}
	f.Exits(f.apply(file+`["Tags: x", { env = "H" }]`), 1, "line 3: callback_headers", "the variable H")
}
