package setup_test

import (
	"net/http"
	"strings"
	"testing"

	"picoclaw-lite/app/e2e/rig"
	"picoclaw-lite/store"
)

type status struct {
	Version                string
	Gateway, Ollama, Model struct {
		OK     bool
		Detail string
	}
	store.Totals
}

func TestStatusOfANewMachineCreatesNothing(t *testing.T) {
	is, home, stub := newHome(t)
	stub.SetModels()
	says(t, home.Must("status"), "picoclaw-lite gateway", "0.24.0", "models pull qwen", "0 queued, 0 running")
	stub.Stop()
	got := rig.JSON[status](home, "status")
	is.True(got.Version != "" && !got.Gateway.OK && !got.Ollama.OK && !got.Model.OK)
	says(t, got.Ollama.Detail, "ollama serve")
	is.True(files(t, home.Dir) == nil)
}

func TestStatusCountsTheQueueAndDeadDeliveriesWithOrWithoutAGateway(t *testing.T) {
	is, home, stub := newHome(t)
	receiver := rig.NewReceiver(t)
	receiver.Always(rig.Status(http.StatusServiceUnavailable))
	webhook, gateway := home.Set("delivery.retry_schedule", "[]").Webhook("notes"), home.Gateway()
	post := func() {
		body := `{"input":"hi","mode":"async","callback_url":"` + receiver.URL + `"}`
		is.Equal(rig.Do(t, "POST", home.URL+"/v1/webhooks/llm", body, rig.Bearer(webhook.Secret)).Status, http.StatusAccepted)
	}
	post()
	gateway.Log.Await("dead")
	got := rig.JSON[status](home, "status")
	is.True(got.Gateway.OK && got.Ollama.OK && got.Model.OK)

	stub.Stop()
	post()
	post()
	is.Equal(gateway.Stop(), 0)
	got = rig.JSON[status](home, "status")
	is.True(!got.Gateway.OK)
	is.Equal(got.Calls["queued"]+got.Calls["running"], 2)
	says(t, home.Must("status"), "1 done", "1 dead", "deliveries retry --dead")
}

func TestAnotherHomesGatewayIsNotTakenForThisOnes(t *testing.T) {
	is, home, stub := newHome(t)
	other := rig.NewHome(t, stub.URL)
	other.Gateway()
	home.Set("gateway.port", other.URL[strings.LastIndex(other.URL, ":")+1:]).Must("token")
	got := rig.JSON[status](home, "status")
	is.True(!got.Gateway.OK)
	says(t, got.Gateway.Detail, "not this home's gateway")
}
