package web

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"

	"picoclaw-lite/store"
)

const (
	maxConnections = 512
	maxRefused     = 64 // this many more get a 503; any further ones are closed at once
)

// connectionLimit answers connections over the limit with a 503. netutil.LimitListener would leave them waiting.
type connectionLimit struct{ open atomic.Int64 }

type overLimitKey struct{}

func (l *connectionLimit) connContext(ctx context.Context, conn net.Conn) context.Context {
	open := l.open.Add(1)
	if open > maxConnections+maxRefused {
		conn.Close()
	}
	return context.WithValue(ctx, overLimitKey{}, open > maxConnections)
}

func (l *connectionLimit) connState(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		l.open.Add(-1)
	}
}

// checkConnection refuses a request whose connection came when the limit was reached.
func checkConnection(w http.ResponseWriter, r *http.Request) error {
	if r.Context().Value(overLimitKey{}) != true {
		return nil
	}
	w.Header().Set("Connection", "close")
	return store.Errorf(store.Unavailable, "%d connections are open: close some, then try again", maxConnections)
}
