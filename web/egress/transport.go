package egress

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	idleConnsPerHost = 16
	idleTimeout      = 30 * time.Second
	maxHeaderBytes   = 64 << 10
)

// Transport judges the very address that it dials, so neither a redirect nor a changed DNS answer gets past the guard.
// It uses no proxy.
func (g *Guard) Transport() *http.Transport {
	transport := g.transport("http")
	transport.RegisterProtocol("https", g.transport("https"))
	return transport
}

// transport serves one scheme, since a dial is not told which it is for.
func (g *Guard) transport(scheme string) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, hostPort string) (net.Conn, error) {
			return g.dial(ctx, &url.URL{Scheme: scheme, Host: hostPort})
		},
		MaxIdleConns:           4 * idleConnsPerHost,
		MaxIdleConnsPerHost:    idleConnsPerHost,
		IdleConnTimeout:        idleTimeout,
		TLSHandshakeTimeout:    idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

func (g *Guard) dial(ctx context.Context, u *url.URL) (net.Conn, error) {
	t, err := targetOf(u)
	if err != nil {
		return nil, err
	}
	addrs, err := g.addresses(ctx, t)
	for _, addr := range addrs {
		conn, dialErr := g.Dial(ctx, "tcp", netip.AddrPortFrom(addr, t.port).String())
		if dialErr == nil {
			return conn, nil
		}
		// A machine without IPv6 has no route to half the addresses, which says less than any other failure.
		if err == nil || IsOffline(err) {
			err = dialErr
		}
	}
	return nil, err
}
