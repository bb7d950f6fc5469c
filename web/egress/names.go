package egress

import (
	"context"
	"net"
	"net/netip"
	"os/exec"
	"strings"
)

// lookUp is Go's resolver, with the .local names that only mDNS knows.
func lookUp(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, found := lookupLocal(ctx, host); found {
		return []netip.Addr{addr}, nil
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// ResolveLocal puts the address in place of a .local name in "host:port". It leaves all else to the dialer.
func ResolveLocal(ctx context.Context, hostPort string) string {
	host, port, _ := net.SplitHostPort(hostPort) // the dialer reports what is malformed
	if addr, found := lookupLocal(ctx, host); found {
		return net.JoinHostPort(addr.String(), port)
	}
	return hostPort
}

// lookupLocal asks the C library through getent, since a program without cgo cannot load Linux's module for mDNS.
// Debian sets that module up for IPv4 alone.
func lookupLocal(ctx context.Context, host string) (addr netip.Addr, found bool) {
	if !strings.HasSuffix(canonical(host), ".local") {
		return addr, false
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	lines, _ := exec.CommandContext(ctx, "getent", "ahostsv4", "--", host).Output() // without an answer there is no address
	first, _, _ := strings.Cut(string(lines), " ")
	addr, err := netip.ParseAddr(first)
	return addr, err == nil
}
