package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/web/dashboard"
)

const modelCheckTimeout = 5 * time.Second

// checkModel tells of the first host that can answer with the default model, or else of the last one's fault.
func (g *Gateway) checkModel(ctx context.Context) (health dashboard.ModelHealth) {
	ctx, cancel := context.WithTimeout(ctx, modelCheckTimeout)
	defer cancel()
	for _, route := range g.planner.DefaultPlan().Routes {
		if health = checkRoute(ctx, route.Host.Client, route.Model); health.Problem == "" {
			break
		}
	}
	return health
}

func checkRoute(ctx context.Context, client *ollama.Client, model string) dashboard.ModelHealth {
	var info ollama.Info
	version, err := client.Version(ctx)
	if err == nil {
		// The client remembers a description, which is slow to read, even of a model that has gone since.
		listed, _ := client.List(ctx) // the next request reports a fault
		if !slices.ContainsFunc(listed, func(m ollama.Model) bool { return ollama.SameModel(m.Name, model) }) {
			client.Forget(model)
		}
		info, err = client.Describe(ctx, model)
	}
	health := dashboard.ModelHealth{Model: model, Ollama: version}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		health.Problem = fmt.Sprintf("Ollama did not answer within %s: check ollama.host, and that it is not stuck",
			modelCheckTimeout)
	case err != nil:
		health.Problem = err.Error()
	case !info.Chat:
		health.Problem = model + " cannot chat: set `agents.defaults.model_name` to a model that can"
	}
	return health
}
