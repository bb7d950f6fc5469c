//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"picoclaw-lite/app/e2e/rig"
)

// relayVariable holds the model's URL, and turns this program into the relay.
const relayVariable = "PICOCLAW_BENCH_RELAY"

// startRelay starts the baseline for the gateway's own cost, in a process of its own.
func startRelay(t *testing.T, modelURL string) *service {
	address := fmt.Sprintf("127.0.0.1:%d", rig.FreePort(t))
	command := exec.Command(must(os.Executable()), address)
	command.Env = []string{relayVariable + "=" + modelURL}
	relay := &service{t: t, url: "http://" + address, process: rig.Start(t, command), client: newClient(), receiver: newReceiver(t)}
	relay.process.Log.Await("listening")
	return relay
}

// serveRelay accepts a call, asks the model and posts the callback. It checks, signs and stores nothing.
func serveRelay(modelURL string) error {
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		return err
	}
	fmt.Println("listening")
	client, workers := newClient(), make(chan struct{}, callers)
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call llmRequest
		check(json.NewDecoder(r.Body).Decode(&call))
		w.WriteHeader(http.StatusAccepted)
		go func() {
			workers <- struct{}{}
			defer func() { <-workers }()
			var reply struct{ Message message }
			check(json.Unmarshal(must(post(client, modelURL+"/api/chat", "", chatOf(call.Input))), &reply))
			must(post(client, call.CallbackURL, "", encode(map[string]string{"status": "done", "output": reply.Message.Content})))
		}()
	}))
}
