package ollama

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// ParseHost reads an address by the rules of OLLAMA_HOST: without a scheme it is
// http on port 11434, with one it is that scheme's port. An address that only a
// server can bind, such as 0.0.0.0, becomes loopback. Where Ollama would fall
// back to its default, this is an error.
func ParseHost(text string) (*url.URL, error) {
	text = strings.Trim(strings.TrimSpace(text), `"'`)
	scheme, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		scheme, rest = "http", text
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 { // an error must not show a password
		text = strings.TrimSuffix(text, rest) + "xxxxx" + rest[at:]
	}
	if ip, err := netip.ParseAddr(rest); err == nil && ip.Is6() {
		rest = "[" + rest + "]"
	}
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%q is not an address of Ollama: write it as http://127.0.0.1:11434", text)
	}

	port := u.Port()
	switch {
	case port != "":
	case !hasScheme:
		port = "11434"
	case u.Scheme == "https":
		port = "443"
	default:
		port = "80"
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, fmt.Errorf("%q has no valid port: use one from 1 to 65535, such as 11434", text)
	}

	host := connectable(strings.ToLower(u.Hostname()))
	if name := strings.TrimSuffix(host, "."); name == "ollama.com" || strings.HasSuffix(name, ".ollama.com") {
		return nil, fmt.Errorf("%q is Ollama's cloud, and prompts stay on your machines: use an Ollama of your own", text)
	}
	path := strings.TrimRight(u.Path, "/")
	return &url.URL{Scheme: u.Scheme, User: u.User, Host: net.JoinHostPort(host, port), Path: path}, nil
}

func connectable(host string) string {
	ip, err := netip.ParseAddr(host)
	switch {
	case err != nil || !ip.IsUnspecified():
		return cmp.Or(host, "127.0.0.1")
	case ip.Is4():
		return "127.0.0.1"
	}
	return "::1"
}
