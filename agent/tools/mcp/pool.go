// Package mcp offers the tools of Model Context Protocol servers to the agent.
package mcp

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"picoclaw-lite/agent"
)

// Pool holds the connections to the configured servers. It is safe for concurrent use.
type Pool struct {
	servers []*server // in the order of their names
	stop    context.CancelFunc
}

// New starts nothing: a server is started when its tools are first asked for.
func New(settings Settings, client *http.Client, version string) *Pool {
	lifetime, stop := context.WithCancel(context.Background())
	pool := &Pool{stop: stop}
	for _, name := range slices.Sorted(maps.Keys(settings.Servers)) {
		if config := settings.Servers[name]; config.Tools == nil || len(config.Tools) > 0 {
			s := &server{Server: config, name: name, client: client, version: version, lifetime: lifetime}
			pool.servers = append(pool.servers, s)
		}
	}
	return pool
}

// Tools returns the allowed tools in a fixed order, and fails only when ctx ends. A server that
// is down is logged, and one tool that says so stands in for its own.
func (p *Pool) Tools(ctx context.Context) ([]agent.Tool, error) {
	lists := make([][]agent.Tool, len(p.servers))
	var group sync.WaitGroup
	for i, s := range p.servers {
		group.Go(func() { lists[i] = s.tools(ctx) })
	}
	group.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return withUniqueNames(slices.Concat(lists...)), nil
}

// Close ends every server.
func (p *Pool) Close() {
	p.stop()
	var group sync.WaitGroup
	for _, s := range p.servers {
		group.Go(s.close)
	}
	group.Wait()
}

// withUniqueNames reduces names to what a model can repeat, and numbers those that then clash.
func withUniqueNames(tools []agent.Tool) []agent.Tool {
	taken := map[string]bool{}
	for i := range tools {
		plain := strings.Map(plainRune, tools[i].Name)
		name := plain
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s_%d", plain, n)
		}
		tools[i].Name, taken[name] = name, true
	}
	return tools
}

func plainRune(c rune) rune {
	if c == '-' || ('0' <= c && c <= '9') || ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') {
		return c
	}
	return '_'
}
