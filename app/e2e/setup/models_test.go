package setup_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/app/e2e/rig"
)

// servePulls lets the stub download a model of 2 GB, in a hundred steps.
func servePulls(stub *ollamatest.Stub) {
	stub.Handle("/api/pull", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Model string }
		json.NewDecoder(r.Body).Decode(&request)
		fmt.Fprintln(w, `{"status":"pulling manifest"}`)
		for step := range int64(101) {
			fmt.Fprintf(w, `{"status":"pulling 0123456789ab","total":2000000000,"completed":%d}`+"\n", step*20e6)
		}
		stub.SetModels(ollamatest.Model{Name: request.Model})
		fmt.Fprintln(w, `{"status":"success"}`)
	})
}

func TestModelsListMarksTheDefaultAndLeavesOutTheCloud(t *testing.T) {
	is, home, stub := newHome(t)
	stub.SetModels(ollamatest.Model{Name: "llama3.2:latest", Size: 2e9}, ollamatest.Model{Name: "llama3.2:1b"}, ollamatest.Model{Name: "far", Remote: true})
	says(t, home.Set("agents.defaults.model_name", "gone").Run("models", "list").Stderr, "gone, is missing", "models pull")

	home.Set("agents.defaults.model_name", "llama3.2")
	lines := strings.Split(home.Must("models", "list"), "\n")
	is.Equal(len(lines), 3)
	is.Equal(strings.Fields(lines[1]), []string{"llama3.2:latest", "2.0", "GB", "-", "-", "-", "yes"})
	is.True(!strings.HasSuffix(lines[2], "yes"))
	listed := rig.JSON[struct {
		Models  []ollama.Model
		Default string
	}](home, "models", "list")
	is.Equal(listed.Default, "llama3.2")
	is.Equal(listed.Models[0].Size, int64(2e9))
	is.True(files(t, home.Dir) == nil)

	stub.Stop()
	fails(t, home.Run("models", "list"), 1, "ollama serve")
}

func TestAPullLogsEachTenthAndRedrawsABarAtATerminal(t *testing.T) {
	is, home, stub := newHome(t)
	servePulls(stub)
	piped := home.Run("models", "pull")
	is.True(strings.HasPrefix(piped.Stdout, "Pulled qwen"))
	is.Equal(strings.Count(piped.Stderr, "%"), 11)
	is.True(!strings.Contains(piped.Stderr, "\r"))
	says(t, piped.Stderr, "[============             ]  50% 1.0 GB of 2.0 GB\n")

	home.Must("token") // settles the default
	live := atTerminal(t, home, "picoclaw-lite models pull other")
	is.Equal(live.Exit(), 0)
	is.Equal(strings.Count(live.Log.String(), "\rpulling 0123456789ab ["), 101)
	says(t, live.Log.String(), "100% 2.0 GB of 2.0 GB\r\n", "Pulled other.", "agents.defaults.model_name")
}

func TestAPullThatDoesNotFinishFails(t *testing.T) {
	is, home, stub := newHome(t)
	fails(t, home.Run("models", "pull", "big:cloud"), 1, "cloud model")
	is.Equal(stub.Hits("/api/pull"), 0)
	for reply, cure := range map[string]string{
		`{"error":"file does not exist"}`:              "check the name",
		`{"status":"pulling","total":1,"completed":9}`: "pulling again resumes it",
	} {
		stub.Handle("/api/pull", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, reply) })
		result := home.Run("models", "pull", "some")
		fails(t, result, 1, cure)
		is.Equal(result.Stdout, "")
	}

	stub.Handle("/api/pull", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, `{"status":"pulling manifest"}`)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	pull := rig.Start(t, home.Command("models", "pull"))
	pull.Log.Await("pulling manifest")
	is.Equal(pull.Signal(os.Interrupt), 1)
	says(t, pull.Log.String(), "interrupted")
}
