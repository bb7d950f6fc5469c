// Package egress is the one guard on requests whose address comes from a caller or from the model.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"picoclaw-lite/store"
)

const (
	maxURLLength  = 2048
	lookupTimeout = 2 * time.Second
)

// Policy says what may be reached besides public addresses.
type Policy struct {
	// AllowHosts holds names, addresses and CIDR ranges. Setting is its name in the configuration, for messages.
	AllowHosts []string
	Setting    string
	// AllowLoopback opens this machine, except for the Reserved services.
	AllowLoopback bool
	// Reserved holds the URLs of services that no request may reach: the gateway itself, and Ollama.
	Reserved []*url.URL
	// PlainPublic allows http, and not only https, to public addresses.
	PlainPublic bool
}

// Guard applies a Policy.
type Guard struct {
	Policy Policy
	LookUp func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// New returns a guard on the machine's own network.
func New(policy Policy) *Guard {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	return &Guard{Policy: policy, LookUp: lookUp, Dial: dialer.DialContext}
}

// refusal is an address that the policy forbids. It names the host, never the path or the query.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// IsRefusal reports whether the guard caused err.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

// target is where a URL leads.
type target struct {
	host   string
	port   uint16
	secure bool
}

func targetOf(u *url.URL) (target, error) {
	t := target{host: canonical(u.Hostname()), port: 80, secure: u.Scheme == "https"}
	if t.secure {
		t.port = 443
	}
	if t.host == "" || !t.secure && u.Scheme != "http" {
		return t, refuse("it is not a web address: begin it with http:// or https:// and a host")
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return t, refuse("its port is out of range: use 1 to 65535")
		}
		t.port = uint16(port)
	}
	return t, nil
}

func canonical(host string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(host)), ".")
}

// Check judges a URL when it is accepted. A name that cannot be resolved now passes: it is judged again when dialled.
func (g *Guard) Check(rawURL string) error {
	u, err := url.Parse(rawURL)
	if err != nil || len(rawURL) > maxURLLength {
		return refuse("it is not a URL of at most %d bytes: write it like http://127.0.0.1:9000/done", maxURLLength)
	}
	t, err := targetOf(u)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	if _, err := g.addresses(ctx, t); IsRefusal(err) {
		return err
	}
	return nil
}

// addresses resolves a target, and refuses it if any of its addresses is forbidden.
func (g *Guard) addresses(ctx context.Context, t target) ([]netip.Addr, error) {
	addrs, err := g.resolve(ctx, t.host)
	if err != nil {
		return nil, err
	}
	for i := range addrs {
		addrs[i] = addrs[i].Unmap()
		if err := g.judge(ctx, t, addrs[i].WithZone("")); err != nil {
			return nil, err
		}
	}
	return addrs, nil
}

func (g *Guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if host == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	// No name ends in a number, and some resolvers read 2130706433 or 0x7f.1 as an address.
	if _, err := strconv.ParseUint(host[strings.LastIndex(host, ".")+1:], 0, 64); err == nil {
		return nil, refuse("%.100s is neither a name nor an address: write an address like 127.0.0.1", host)
	}
	return g.LookUp(ctx, host)
}

func (g *Guard) judge(ctx context.Context, t target, addr netip.Addr) error {
	switch {
	case addr.IsUnspecified() || addr.IsMulticast():
		return refuse("%s is not the address of one machine: for this machine use 127.0.0.1", addr)
	case g.reserved(ctx, t, addr):
		return refuse("port %d of %s is the gateway's or Ollama's own: use another", t.port, t.host)
	case g.listed(t.host, addr), addr.IsLoopback() && g.Policy.AllowLoopback:
		return nil
	case !isPublic(addr):
		return refuse("%s is not a public address: if it is yours, add it to %s", t.host, g.Policy.Setting)
	case !t.secure && !g.Policy.PlainPublic:
		return refuse("%s is a public address, which needs https: change the scheme, or add it to %s",
			t.host, g.Policy.Setting)
	}
	return nil
}

func (g *Guard) reserved(ctx context.Context, t target, addr netip.Addr) bool {
	return slices.ContainsFunc(g.Policy.Reserved, func(u *url.URL) bool {
		service, err := targetOf(u)
		if err != nil || service.port != t.port {
			return false
		}
		addrs, _ := g.resolve(ctx, service.host) // a service that has no address cannot be reached by it
		return service.host == t.host || slices.ContainsFunc(addrs, func(own netip.Addr) bool {
			return own.Unmap() == addr || own.IsLoopback() && addr.IsLoopback()
		})
	})
}

func (g *Guard) listed(host string, addr netip.Addr) bool {
	return slices.ContainsFunc(g.Policy.AllowHosts, func(entry string) bool {
		if allowed, err := store.ParseRange(canonical(entry)); err == nil {
			return allowed.Contains(addr)
		}
		return canonical(entry) == host
	})
}

// isPublic reports whether an address is on the internet, and not in a range that leads back to a private network.
func isPublic(addr netip.Addr) bool {
	within := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) })
	}
	switch {
	case within("64:ff9b::/96"): // NAT64 carries an IPv4 address
		return isPublic(netip.AddrFrom4([4]byte(addr.AsSlice()[12:])))
	case addr.Is6():
		return within("2000::/3") && !within("2001::/32", "2002::/16") // Teredo and 6to4 are tunnels
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!within("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4")
}
