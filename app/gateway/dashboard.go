package gateway

import (
	"context"
	"errors"
	"time"

	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/app/plan"
	"picoclaw-lite/web"
	"picoclaw-lite/web/dashboard"
	"picoclaw-lite/web/goclaw"
)

const modelCheckTimeout = 5 * time.Second

func (g *Gateway) dashboardRoutes(api *goclaw.API) []web.Route {
	// One client for all checks, since it remembers a model's description, which is slow to read.
	client := ollama.New(plan.OllamaOptions(g.Config))
	return dashboard.Routes(dashboard.Options{
		Store: g.Store, Queue: g.runner, Admins: api.Admins, API: api.Routes(), Version: g.Version, Clock: g.Clock, Log: g.Log,
		CheckModel: func(ctx context.Context) dashboard.ModelHealth {
			return checkModel(ctx, client, g.Config.ResolveModel(""))
		},
	})
}

func checkModel(ctx context.Context, client *ollama.Client, model string) dashboard.ModelHealth {
	ctx, cancel := context.WithTimeout(ctx, modelCheckTimeout)
	defer cancel()
	defer client.Close()
	version, err := client.Version(ctx)
	if err == nil {
		_, err = client.Describe(ctx, model)
	}
	health := dashboard.ModelHealth{Model: model, Ollama: version}
	if errors.Is(err, context.DeadlineExceeded) {
		health.Problem = "Ollama did not answer within " + modelCheckTimeout.String() + ": check ollama.host, and that it is not stuck"
	} else if err != nil {
		health.Problem = err.Error()
	}
	return health
}
