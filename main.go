// Command picoclaw-lite answers local webhooks with a local model, and delivers the results by signed callback.
package main

import (
	"os"

	"picoclaw-lite/app"
)

func main() {
	os.Exit(app.Main(os.Args, os.Environ(), os.Stdin, os.Stdout, os.Stderr))
}
