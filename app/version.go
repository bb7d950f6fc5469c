package app

import (
	"fmt"
	"runtime"

	"github.com/urfave/cli/v2"
)

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (p *program) versionCommand() *cli.Command {
	return &cli.Command{
		Name: "version", Usage: "print the version", Description: "picoclaw-lite version --json",
		Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			b := build{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			return p.show(c, b, func() { fmt.Fprintf(p.stdout, "%s %s (%s, %s)\n", name, b.Version, b.Platform, b.Go) })
		},
	}
}
