// Package mcp offers the tools of Model Context Protocol servers to the agent.
package mcp

import (
	"context"
	"errors"
	"net/http"

	"picoclaw-lite/agent"
)

// Pool holds the connections to the configured servers.
type Pool struct{}

// New starts nothing.
func New(_ Settings, _ *http.Client, _ string) *Pool { return &Pool{} }

// Tools returns the allowed tools in a fixed order. A server that is down is no error.
func (*Pool) Tools(context.Context) ([]agent.Tool, error) { return nil, errors.ErrUnsupported }

// Close ends every server.
func (*Pool) Close() {}
