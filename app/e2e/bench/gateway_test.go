//go:build bench

package bench

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	"picoclaw-lite/app/e2e/rig"
)

const (
	modelName  = "scripted"
	stackToken = "the-token-of-the-stacks"
)

// gateway is the built binary, with a home and one webhook of the default agent.
type gateway struct {
	service
	home    *rig.Home
	webhook string
}

// newGateway makes the home. Its settings are the defaults, but for the rate limit, which is off.
func newGateway(t *testing.T, ollamaURL string) *gateway {
	home := rig.NewHome(t, ollamaURL).Set("agents.defaults.model_name", modelName).
		Set("channels.magicform.token", stackToken).Set("webhooks.tenant_rate_limit_per_min", "0")
	issued := home.Webhook("busy", "--rate-limit-per-min", "0")
	return &gateway{
		service: service{t: t, url: home.URL, token: string(issued.Secret), client: newClient(), receiver: newReceiver(t)},
		home:    home, webhook: issued.ID,
	}
}

// launch starts the gateway, and returns how long it took to answer /health.
func (g *gateway) launch() time.Duration {
	g.client.CloseIdleConnections()
	return timed(func() {
		g.process = g.home.Gateway()
		must(exchange(g.client, http.MethodGet, g.url+"/health", "", nil))
	})
}

// start returns once the gateway has nothing left to do.
func (g *gateway) start() *gateway {
	g.launch()
	g.process.Log.Await("the model is warm")
	return g
}

// An entrance makes one call, and returns once the answer has arrived. Without a session the conversation is new.
type entrance struct {
	name string
	call func(input, session string)
}

func (g *gateway) entrances() []entrance {
	return []entrance{
		{"sync", g.sync}, {"async", g.async}, {"trigger", g.trigger}, {"MagicForm", g.magicForm},
		{"OpenAI chat", g.openAI}, {"`send`", g.send}, {"`agent`", g.agent},
	}
}

func (g *gateway) sync(input, session string) {
	g.expect(g.post("/v1/webhooks/llm", g.token, encode(llmRequest{Input: input, SessionKey: session})))
}

func (g *gateway) trigger(input, _ string) {
	g.expect(g.post("/v1/webhooks/"+g.webhook+"/trigger", g.token, []byte(input)))
}

func (g *gateway) openAI(input, _ string) {
	g.expect(g.post("/v1/chat/completions", g.token, chatOf(input)))
}

func (g *gateway) magicForm(input, session string) {
	g.submitToStack(stackRequest{StackID: "stack", ConversationID: cmp.Or(session, rand.Text()), Message: input})
	g.receiver.await(1)
}

type stackRequest struct {
	StackID        string `json:"stackId"`
	ConversationID string `json:"conversationId"`
	Message        string `json:"message"`
	ConfigDir      string `json:"configDir,omitempty"`
	CallbackURL    string `json:"callbackUrl"`
}

func (g *gateway) submitToStack(request stackRequest) {
	request.CallbackURL = g.receiver.url
	g.post("/hooks/magicform", stackToken, encode(request))
}

func (g *gateway) send(input, _ string) { g.pipe(input, "send", "busy") }

func (g *gateway) agent(input, session string) {
	g.pipe(input, "agent", "-s", cmp.Or(session, rand.Text()))
}

func (g *gateway) pipe(input string, args ...string) {
	command := g.home.Command(args...)
	command.Stdin = strings.NewReader(input)
	result := g.home.Finish(command)
	g.expect([]byte(result.Stdout + result.Stderr))
}

func (g *gateway) expect(reply []byte) {
	if !bytes.Contains(reply, []byte(answer)) {
		g.t.Errorf("a reply lacks the answer: %.500s", reply)
	}
}
