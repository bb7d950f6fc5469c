// Package gateway plugs the store, the runner, the ticker and the entrances into one server.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/jonboulle/clockwork"

	"picoclaw-lite/agent/input"
	"picoclaw-lite/agent/ollama"
	"picoclaw-lite/agent/schema"
	"picoclaw-lite/agent/tools"
	"picoclaw-lite/agent/workspace"
	"picoclaw-lite/app/config"
	"picoclaw-lite/app/plan"
	"picoclaw-lite/app/runner"
	"picoclaw-lite/store"
	"picoclaw-lite/web"
	"picoclaw-lite/web/dashboard"
	"picoclaw-lite/web/delivery"
	"picoclaw-lite/web/egress"
	"picoclaw-lite/web/goclaw"
	"picoclaw-lite/web/magicform"
	"picoclaw-lite/web/openai"
	"picoclaw-lite/web/template"
	"picoclaw-lite/web/trigger"
)

// A stop takes at most the sum of these, which is under the 10 seconds that service managers allow.
const (
	runGrace      = 4 * time.Second
	deliveryGrace = 2 * time.Second
	replyGrace    = 1500 * time.Millisecond
)

// Options are what a Gateway is made of.
type Options struct {
	Home   config.Home
	Config config.Config
	Store  *store.Store
	// Guard judges callback addresses.
	Guard      *egress.Guard
	AdminToken string
	Version    string
	// Clock times waits, and never jumps. Now is the wall clock, which may.
	Clock clockwork.Clock
	Now   func() time.Time
	Log   *slog.Logger
	// ReadMemory tells how much of this machine's memory is free.
	ReadMemory func() ollama.Memory
	Settings   []dashboard.Setting
}

// Gateway is the running product.
type Gateway struct {
	Options
	planner   *plan.Planner
	ticker    *delivery.Ticker
	runner    *runner.Runner
	gate      *web.Gate
	scheduler *scheduler
	metrics   *metrics.Set // of the calls that have ended since the start
}

// CallbackGuard returns the outbound guard that the configuration asks for.
func CallbackGuard(cfg config.Config) *egress.Guard {
	return egress.New(egress.Policy{
		AllowHosts: cfg.Delivery.AllowHosts, Setting: "delivery.allow_hosts",
		AllowLoopback: cfg.Delivery.AllowLoopback, Reserved: plan.Reserved(cfg),
	})
}

// New wires a gateway, and starts nothing.
func New(options Options) *Gateway {
	g := &Gateway{Options: options, metrics: metrics.NewSet()}
	g.planner, g.ticker = plan.New(g.Home, g.Config, g.Version, g.Now), g.NewTicker()
	g.runner = runner.New(runner.Options{
		Store: g.Store, Planner: g.planner, Deliveries: g.ticker, Limits: g.Config.Runs, Ended: g.ended,
		Clock: g.Clock, Log: g.Log,
	})
	g.gate = &web.Gate{
		Store: g.Store, Queue: g.runner, AdminToken: g.AdminToken, PlainText: input.PlainText, CheckCallback: g.Guard.Check,
		TenantPerMin: g.Config.Webhooks.TenantRateLimitPerMin, SyncTimeout: g.Config.Webhooks.SyncTimeout,
		Clock: g.Clock, Now: g.Now, Log: g.Log,
	}
	g.scheduler = newScheduler(options, g.runner.Submit)
	g.planner.ReadMemory = g.ReadMemory
	g.planner.Store, g.planner.Jobs = g.Store, g.scheduler.jobsOf
	return g
}

// NewTicker returns what sends the callbacks. It starts nothing.
func (o Options) NewTicker() *delivery.Ticker {
	settings, formats := o.Config.Delivery, delivery.Formats(o.Store, o.Now)
	formats[store.MagicFormFormat] = magicform.Format(o.Config.Channels.MagicForm.Token)
	return delivery.New(delivery.Options{
		Formats: formats, Store: o.Store, Transport: o.Guard.Transport(), Schedule: settings.RetrySchedule,
		Timeout: settings.Timeout, Tick: settings.Tick, Probe: settings.Probe, Clock: o.Clock, Log: o.Log,
	})
}

// Routes lists all that the gateway serves, but for the MagicForm hook, whose path is a setting.
func (g *Gateway) Routes() []web.Route {
	webhooks := &goclaw.API{Gate: g.gate}
	webhooks.Warnings = func(profile store.Profile) []string { return g.Config.Tools.NotOffered(profile.Tools) }
	routes := slices.Concat(webhooks.Routes(), openai.Routes(g.gate), dashboard.Routes(dashboard.Options{
		Gate: g.gate, API: webhooks.Routes(), Settings: g.Settings, CheckModel: g.checkModel, Version: g.Version,
	}))
	routes = append(routes, trigger.Route(g.gate), g.gate.Route(http.MethodGet, "/metrics", g.serveMetrics),
		web.Health("/health", web.Status{Status: "ok"}))
	if g.Config.Channels.MagicForm.Enabled {
		routes = append(routes, magicform.Health())
	}
	return routes
}

func (g *Gateway) handler() http.Handler {
	router, channel := web.NewRouter(g.Routes(), g.Log), g.Config.Channels.MagicForm
	if !channel.Enabled {
		return router
	}
	hook := &magicform.Hook{
		Gate: g.gate, Path: channel.WebhookPath, Token: channel.Token, BackendURL: channel.BackendURL, AllowFrom: channel.AllowFrom,
		CheckPath: func(relative string) error {
			_, err := workspace.Resolve(channel.WorkspaceRoot, relative)
			return err
		},
	}
	return hook.Before(router)
}

// Serve works until ctx ends, and then stops cleanly.
func (g *Gateway) Serve(ctx context.Context, listeners []net.Listener) error {
	defer g.planner.Close()
	// The backlog comes first, so that no new call overtakes one of its conversation.
	revision, err := g.Store.Revision()
	server := web.NewServer(g.handler(), g.Log)
	if err = errors.Join(err, g.runner.Load()); err != nil {
		g.stop(server)
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var tasks sync.WaitGroup
	for _, listener := range listeners {
		tasks.Go(func() { fail(server.Serve(listener)) })
	}
	tasks.Go(func() { g.tick(ctx, revision) })
	tasks.Go(func() { g.scheduler.run(ctx) })
	tasks.Go(func() { (&sweeper{Options: g.Options}).run(ctx) })
	g.runner.Warm()

	<-ctx.Done()
	g.Log.Info("stopping")
	g.stop(server)
	tasks.Wait()
	if broken, ok := errors.AsType[*net.OpError](context.Cause(ctx)); ok {
		return broken
	}
	return nil
}

// tick notices what the command line has changed, and which calls have expired. With neither, it costs two questions to SQLite.
func (g *Gateway) tick(ctx context.Context, seen int64) {
	ticks := g.Clock.NewTicker(g.Config.Delivery.Tick)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.Chan():
		}
		revision, err := g.Store.Revision()
		if err == nil && revision != seen {
			g.scheduler.wake()
			err = g.runner.Load()
		}
		if err == nil {
			err = g.runner.Expire(g.Now())
		}
		if err != nil {
			g.Log.Error("cannot read the queues", "error", err)
			continue
		}
		seen = revision
	}
}

// stop keeps the server up while work winds down, so that sync callers get their answers and async calls are still kept.
func (g *Gateway) stop(server *http.Server) {
	within := func(grace time.Duration, stop func(context.Context)) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		defer g.Clock.AfterFunc(grace, cancel).Stop()
		stop(ctx)
	}
	within(runGrace, g.runner.Stop)
	within(deliveryGrace, g.ticker.Stop)
	within(replyGrace, func(ctx context.Context) {
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
	})
}

// ended counts a call, and logs the one line that it gets.
func (g *Gateway) ended(call store.Call) {
	count(g.metrics, call)
	result := call.Result
	level, line := slog.LevelInfo, []any{"call", call.ID, "via", call.Entrance}
	if call.WebhookID != "" {
		line = append(line, "webhook", call.WebhookID)
	}
	if call.TaskID != "" {
		line = append(line, "task", call.TaskID)
	}
	line = append(line, "model", result.Model, "took", time.Duration(result.DurationMS)*time.Millisecond,
		"tokens", result.Usage.TotalTokens, "tools", len(result.ToolsRun))
	if result.Failure != nil {
		level, line = slog.LevelWarn, append(line, "error", result.Failure.Message)
	}
	g.Log.Log(context.Background(), level, "call "+string(call.Status), line...)
}

// StoreOptions gives the store the checks that only other packages can make.
func StoreOptions(home config.Home, cfg config.Config, guard *egress.Guard) store.Options {
	return store.Options{
		CheckModel:  func(name string) error { return ollama.CheckName(cfg.ResolveModel(name)) },
		ExpandTools: tools.ExpandForWebhooks, CheckSchema: schema.Check, CheckTemplate: template.Check,
		CheckCallback: guard.Check, CheckCallbackTemplate: delivery.CheckTemplate,
		FilesDir: home.Inputs(), MaxFileBytes: int64(cfg.Runs.MaxInput), MaxStoredBytes: cfg.Retention.InputBytes,
		UpgradeFiles: func(from int, webhooks []store.Webhook, agents []store.Agent) error {
			return plan.UpgradeFiles(home, from, webhooks, agents)
		},
	}
}
