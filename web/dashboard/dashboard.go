// Package dashboard serves /ui/: static files, a way to sign in, and the admin API for those who have.
package dashboard

import (
	"context"
	"net/http"

	"picoclaw-lite/web"
)

// LinksPath is where an admin's token buys a Link.
const LinksPath = "/ui/links"

// Options are what the dashboard is made of.
type Options struct {
	*web.Gate
	// API is served once more under /ui, with a session in place of the admin token.
	API      []web.Route
	Settings []Setting
	// CheckModel asks Ollama whether it can answer.
	CheckModel func(context.Context) ModelHealth
	Version    string
}

type dashboard struct {
	Options
	links, sessions *passes
	// scanning is held by a read of many rows, so that the dashboard never takes all readers from the calls.
	scanning chan struct{}
}

// tenantHandler serves somebody who is signed in.
type tenantHandler func(w http.ResponseWriter, r *http.Request, tenantID string) error

// Routes lists what the dashboard serves.
func Routes(options Options) []web.Route {
	d := &dashboard{
		Options: options, scanning: make(chan struct{}, 1),
		links: newPasses(options.Clock, linkLife), sessions: newPasses(options.Clock, sessionLife),
	}
	return append(d.adminRoutes(), []web.Route{
		{Method: http.MethodGet, Path: "/ui", Handler: http.RedirectHandler("/ui/", http.StatusFound)},
		d.Route(http.MethodGet, "/ui/", serveAsset),
		d.Route(http.MethodGet, "/ui/assets/:file", serveAsset),

		d.Route(http.MethodPost, LinksPath, d.issueLink),
		d.Route(http.MethodPost, "/ui/session", d.signIn),
		d.Route(http.MethodDelete, "/ui/session", d.signedIn(d.signOut)),

		d.Route(http.MethodGet, "/ui/api/health", d.signedIn(d.health)),
		d.Route(http.MethodGet, "/ui/api/load", d.signedIn(d.load)),
		d.Route(http.MethodGet, "/ui/api/activity", d.signedIn(d.oneAtATime(d.activity))),
		d.Route(http.MethodGet, "/ui/api/calls", d.signedIn(d.oneAtATime(d.listCalls))),
		d.Route(http.MethodGet, "/ui/api/calls/:id", d.signedIn(d.showCall)),
		d.Route(http.MethodGet, "/ui/api/calls/:id/files/:file", d.signedIn(d.serveCallFile)),
		d.Route(http.MethodPost, "/ui/api/calls/:id/rerun", d.signedIn(d.rerun)),
		d.Route(http.MethodGet, "/ui/api/deliveries", d.signedIn(d.oneAtATime(d.listDeliveries))),
		d.Route(http.MethodPost, "/ui/api/deliveries/:id/retry", d.signedIn(d.resend)),
		d.Route(http.MethodGet, "/ui/api/settings", d.signedIn(d.settings)),
		d.Route(http.MethodPost, "/ui/api/preview", d.signedIn(d.oneAtATime(d.preview))),
		d.Route(http.MethodPost, "/ui/api/example", d.signedIn(d.example)),
	}...)
}

// adminRoutes never act as the operator: a link may have been handed to a tenant.
func (d *dashboard) adminRoutes() (routes []web.Route) {
	for _, api := range d.API {
		asTenant := func(w http.ResponseWriter, r *http.Request, tenantID string) error {
			api.Handler.ServeHTTP(w, web.WithAdmin(r, web.Admin{TenantID: tenantID}))
			return nil
		}
		routes = append(routes, d.Route(api.Method, "/ui"+api.Path, d.signedIn(asTenant)))
	}
	return routes
}

func (d *dashboard) oneAtATime(next tenantHandler) tenantHandler {
	return func(w http.ResponseWriter, r *http.Request, tenantID string) error {
		select {
		case d.scanning <- struct{}{}:
			defer func() { <-d.scanning }()
			return next(w, r, tenantID)
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
}
