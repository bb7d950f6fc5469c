// Package web holds what all entrances share: the loopback server, its limits, and the shape of replies.
package web

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/julienschmidt/httprouter"

	"picoclaw-lite/store"
)

const (
	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second
	readTimeout    = 30 * time.Second
	idleTimeout    = time.Minute
)

// Route is one method and path, in httprouter's notation.
type Route struct {
	Method, Path string
	Handler      http.Handler
}

// Route makes one whose errors are answered in the API's shape.
func (g *Gate) Route(method, path string, handler Handler) Route {
	return Route{method, path, Handle(g.Log, handler)}
}

// Param returns the part of a request's path that its route calls :name.
func Param(r *http.Request, name string) string {
	return httprouter.ParamsFromContext(r.Context()).ByName(name)
}

// Health is the route that answers once requests are served.
func Health(path string, answer any) Route {
	return Route{http.MethodGet, path, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = WriteJSON(w, http.StatusOK, answer)
	})}
}

// NewRouter serves the routes, and answers all else with an error in the API's shape.
func NewRouter(routes []Route, log *slog.Logger) http.Handler {
	router := httprouter.New()
	// A redirect makes many senders drop the body, or count the call as made.
	router.RedirectTrailingSlash, router.RedirectFixedPath, router.HandleOPTIONS = false, false, false
	router.NotFound = Handle(log, func(_ http.ResponseWriter, r *http.Request) error {
		return store.Errorf(store.NotFound, "there is no route %.100q: calls go to POST /v1/webhooks/llm, "+
			"and OpenAI's to /v1/chat/completions", r.URL.Path)
	})
	router.MethodNotAllowed = Handle(log, func(w http.ResponseWriter, r *http.Request) error {
		return WrongMethod(w, r, strings.NewReplacer("OPTIONS, ", "", ", OPTIONS", "").Replace(w.Header().Get("Allow")))
	})
	for _, route := range routes {
		router.Handler(route.Method, route.Path, route.Handler)
		if strings.HasPrefix(route.Path, "/health") { // uptime monitors often ask so
			router.Handler(http.MethodHead, route.Path, route.Handler)
		}
	}
	return router
}

// WrongMethod refuses a request, and names the methods that its path takes.
func WrongMethod(w http.ResponseWriter, r *http.Request, allowed string) error {
	w.Header().Set("Allow", allowed)
	return store.Errorf(store.WrongMethod, "this route does not take %.20s: use %s", r.Method, allowed)
}

// NewServer returns a server that lets only local callers reach handler, within the limits.
func NewServer(handler http.Handler, log *slog.Logger) *http.Server {
	limit, slots := &connectionLimit{}, make(chan struct{}, maxLargeBodies)
	guarded := func(w http.ResponseWriter, r *http.Request) error {
		if err := checkConnection(w, r); err != nil {
			return err
		}
		if err := checkLocal(r, log); err != nil {
			return err
		}
		if strings.HasPrefix(r.URL.Path, "/v1/") { // an API path may end in a slash
			r.URL.Path = strings.TrimSuffix(r.URL.Path, "/")
		}
		body := &meteredBody{ReadCloser: r.Body, control: http.NewResponseController(w), slots: slots}
		defer body.release()
		metered := *r // the server keeps its own request, to see whether the body was read
		metered.Body = body
		handler.ServeHTTP(w, &metered)
		return nil
	}
	return &http.Server{
		Handler:           Handle(log, guarded),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		IdleTimeout:       idleTimeout,
		ConnContext:       limit.connContext,
		ConnState:         limit.connState,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
}

// Listen binds a loopback address, and the other family's loopback too where the machine has it,
// since "localhost" may mean either.
func Listen(host string, port int) ([]net.Listener, error) {
	const v4, v6 = "127.0.0.1", "::1"
	first, second := host, v6
	if first == v6 {
		second = v4
	}
	main, err := net.Listen("tcp", net.JoinHostPort(first, strconv.Itoa(port)))
	if err != nil {
		if cause, ok := errors.AsType[*net.OpError](err); ok {
			err = cause.Err
		}
		return nil, fmt.Errorf("cannot listen on port %d of %s (%w): "+
			"stop the program that has it, or choose another port", port, first, err)
	}
	_, bound, _ := net.SplitHostPort(main.Addr().String())
	other, err := net.Listen("tcp", net.JoinHostPort(second, bound))
	if err == nil {
		return []net.Listener{main, other}, nil
	}
	const winsockInUse = syscall.Errno(10048)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, winsockInUse) {
		main.Close()
		return nil, fmt.Errorf("another program listens on port %d of %s, and callers of localhost would give it their secrets: "+
			"stop that program, or choose another port", port, second)
	}
	return []net.Listener{main}, nil
}
