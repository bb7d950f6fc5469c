package ollama_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httputil"
	"testing"

	"github.com/matryer/is"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/agent/ollama/ollamatest"
	"picoclaw-lite/agent/ollama/tinymodel"
)

func TestRealOllamaIsAskedForTheLocalModelUnderAnyFormOfItsName(t *testing.T) {
	is := is.New(t)
	server := ollamatest.StartReal(t)
	server.Create(t, "tiny", tinymodel.Default())
	server.Create(t, "hf.co/user/model:Q4_K_M", tinymodel.Default())

	stub, client := connect(t, ollama.Options{})
	proxy := httputil.NewSingleHostReverseProxy(server.Host())
	proxy.Transport = &http.Transport{}
	sent := make(chan []byte, 1)
	stub.Handle("/api/show", proxy.ServeHTTP)
	stub.Handle("/api/tags", proxy.ServeHTTP)
	stub.Handle("/api/chat", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		sent <- body
		proxy.ServeHTTP(w, r)
	})

	for _, name := range []string{"tiny", "tiny:latest", "hf.co/user/model:Q4_K_M"} {
		reply, err := client.Chat(t.Context(), hello(name))
		is.NoErr(err)
		is.Equal(reply.Content, tinymodel.Default().Plain)
		is.True(bytes.Contains(<-sent, []byte(`"model":"`+name+`:local"`)))
	}
	models, err := client.ChatModels(t.Context())
	is.NoErr(err)
	is.Equal(len(models), 2)
}
