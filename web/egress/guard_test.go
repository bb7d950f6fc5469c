package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/matryer/is"
)

// fakeNetwork opens no connection: it notes what was dialled, and fails.
type fakeNetwork struct {
	names   map[string]string
	dialled []string
}

func (n *fakeNetwork) lookUp(_ context.Context, host string) (addrs []netip.Addr, err error) {
	for _, addr := range strings.Fields(n.names[host]) {
		addrs = append(addrs, netip.MustParseAddr(addr))
	}
	if addrs == nil {
		return nil, &net.DNSError{Name: host, IsNotFound: true}
	}
	return addrs, nil
}

func (n *fakeNetwork) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	n.dialled = append(n.dialled, address)
	if strings.HasPrefix(address, "[") {
		return nil, syscall.ENETUNREACH
	}
	return nil, syscall.ECONNREFUSED
}

func newGuard(policy Policy) (*Guard, *fakeNetwork) {
	network := &fakeNetwork{names: map[string]string{
		"public.example": "2001:db8::1 203.0.113.9 2001:db8::2", "mixed.example": "203.0.113.9 10.0.0.1",
		"local.example": "127.0.0.1",
		"nas.home":      "192.168.1.5", "big.home": "192.168.7.7",
	}}
	policy.Setting = "allow_hosts"
	policy.Reserved = []*url.URL{{Scheme: "http", Host: "127.0.0.1:18790"}, {Scheme: "http", Host: "big.home:11434"}}
	return &Guard{Policy: policy, LookUp: network.lookUp, Dial: network.DialContext}, network
}

func dial(g *Guard, address string) error {
	response, err := (&http.Client{Transport: g.Transport()}).Get(address)
	if err == nil {
		response.Body.Close()
	}
	return err
}

func TestWhatThePolicyAllowsIsAcceptedAndDialled(t *testing.T) {
	is := is.New(t)
	for _, address := range []string{
		"https://public.example/x", "HTTPS://203.0.113.9", "http://127.0.0.1:9000", "http://LocalHost.:9000",
		"https://[::1]", "http://local.example",
		"http://NAS.home:8123", "http://192.168.7.9", "http://[::ffff:192.168.7.7]:80", "https://[64:ff9b::cb00:7109]",
	} {
		guard, network := newGuard(Policy{AllowLoopback: true, AllowHosts: []string{" nas.HOME", "192.168.7.0/24"}})
		is.NoErr(guard.Check(address))
		is.True(!IsRefusal(dial(guard, address)) && len(network.dialled) > 0)
	}
}

func TestAllElseIsRefusedWhenAcceptedAndWhenDialled(t *testing.T) {
	is := is.New(t)
	guard, network := newGuard(Policy{AllowLoopback: true, AllowHosts: []string{"192.168.7.0/24"}})
	for _, address := range []string{
		"http://public.example", "https://mixed.example", "https://nas.home", "https://10.0.0.1",
		"https://172.16.0.1", "https://169.254.0.1",
		"https://100.64.0.1", "https://0.0.0.0", "https://0.1.2.3", "https://[::]", "https://224.0.0.1",
		"https://255.255.255.255", "https://[fd00::1]",
		"https://[fe80::1%25eth0]", "https://[::ffff:10.0.0.1]", "https://[::10.0.0.1]", "https://[64:ff9b::a00:1]",
		"https://[2002:a00:1::]",
		"https://2130706433", "https://0x7f.1", "https://127.1", "http://127.0.0.1:0",
		"http://127.0.0.2:18790", "http://[::1]:18790", "http://local.example:018790", "http://big.home:11434",
		"http://192.168.7.7:11434",
	} {
		err := guard.Check(address + "/secret")
		is.Equal(fmt.Sprint(address, IsRefusal(err), IsRefusal(dial(guard, address))), fmt.Sprint(address, true, true))
		is.True(!strings.Contains(err.Error(), "secret"))
	}
	for _, text := range []string{"", "127.0.0.1:9000", "ftp://127.0.0.1", "http://", "http://127.0.0.1:99999",
		"http://127.0.0.1/" + strings.Repeat("x", maxURLLength)} {
		is.True(IsRefusal(guard.Check(text)))
	}
	is.Equal(network.dialled, nil)
}

func TestLoopbackAndPlainHTTPFollowThePolicy(t *testing.T) {
	is := is.New(t)
	guard, _ := newGuard(Policy{PlainPublic: true})
	is.NoErr(guard.Check("http://public.example"))
	is.True(IsRefusal(guard.Check("http://localhost:9000")))
}

func TestOnlyHavingNoNetworkAtAllCountsAsOffline(t *testing.T) {
	is := is.New(t)
	guard, _ := newGuard(Policy{})
	is.NoErr(guard.Check("https://unknown.example"))
	is.True(!IsOffline(dial(guard, "https://unknown.example")))
	is.True(errors.Is(dial(guard, "https://public.example"), syscall.ECONNREFUSED)) // no IPv6 route says less than this
	is.True(IsOffline(dial(guard, "https://[2001:db8::1]")))
	is.True(IsOffline(&net.DNSError{IsTimeout: true}))
}
