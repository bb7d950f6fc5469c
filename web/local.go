package web

import (
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"picoclaw-lite/store"
)

// checkLocal keeps the gateway local even when a proxy or a web page reaches loopback on another's behalf.
func checkLocal(r *http.Request, log *slog.Logger) error {
	reason := notLocal(r)
	if reason == "" {
		return nil
	}
	log.Warn("security.webhook.localhost_only_violation", "peer", r.RemoteAddr, "reason", reason)
	return store.Errorf(store.Forbidden, "%s, and this gateway is localhost_only: "+
		"call it at 127.0.0.1, or from another machine through `ssh -L`", reason)
}

// notLocal says why a request is not from this machine, or nothing.
func notLocal(r *http.Request) string {
	if !Peer(r).IsLoopback() {
		return "the caller is on another machine"
	}
	// Docker Desktop and Podman have a name for this machine, which no web site can own.
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if !isLoopback(r.Host) && host != "host.docker.internal" && host != "host.containers.internal" {
		return "the Host header does not name this machine"
	}
	for _, client := range forwardedClients(r.Header) {
		if !isLoopback(client) {
			return "a proxy forwarded the request for an outside client"
		}
	}
	// The standard check lets every GET through; here reading is private too.
	asPost := *r
	asPost.Method = http.MethodPost
	if http.NewCrossOriginProtection().Check(&asPost) != nil {
		return "a page of another site sent the request"
	}
	return ""
}

// Peer returns the address that a request came from. Forwarding headers are never believed.
func Peer(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	return peer.Addr().Unmap()
}

// AddressOf reads an address or "localhost", and asks no name server. Any other name gives the zero address.
func AddressOf(host string) netip.Addr {
	if strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		host = "127.0.0.1"
	}
	addr, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	return addr.Unmap()
}

// isLoopback takes a host with or without a port.
func isLoopback(host string) bool {
	return AddressOf(host).IsLoopback() || AddressOf((&url.URL{Host: host}).Hostname()).IsLoopback()
}

func forwardedClients(header http.Header) (clients []string) {
	for _, name := range []string{"X-Forwarded-For", "X-Real-Ip", "Cf-Connecting-Ip", "True-Client-Ip"} {
		clients = append(clients, HeaderList(header, name, ", ")...)
	}
	for _, pair := range HeaderList(header, "Forwarded", ",; ") {
		if client, ok := strings.CutPrefix(pair, "for="); ok {
			clients = append(clients, strings.Trim(client, `"`))
		}
	}
	return clients
}

// HeaderList splits all of a header's values at any of the separators, in lower case.
func HeaderList(header http.Header, name, separators string) []string {
	joined := strings.ToLower(strings.Join(header.Values(name), ","))
	return strings.FieldsFunc(joined, func(r rune) bool { return strings.ContainsRune(separators, r) })
}
