package web

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"

	"picoclaw-lite/store"
)

const (
	maxConnections = 512
	// This many more are told why they are turned away. Any further ones are only closed.
	maxTurnedAway = 64
)

// connectionLimit refuses a connection that is one too many, instead of leaving it to wait.
type connectionLimit struct{ open atomic.Int64 }

type surplusKey struct{}

func (l *connectionLimit) opened(ctx context.Context, conn net.Conn) context.Context {
	open := l.open.Add(1)
	if open > maxConnections+maxTurnedAway {
		conn.Close()
	}
	return context.WithValue(ctx, surplusKey{}, open > maxConnections)
}

func (l *connectionLimit) changed(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		l.open.Add(-1)
	}
}

func (l *connectionLimit) turnAway(log *slog.Logger, next http.Handler) http.Handler {
	return Handle(log, func(w http.ResponseWriter, r *http.Request) error {
		if r.Context().Value(surplusKey{}) == true {
			w.Header().Set("Connection", "close")
			return store.Errorf(store.Unavailable, "%d connections are open: close some, then try again", maxConnections)
		}
		next.ServeHTTP(w, r)
		return nil
	})
}
