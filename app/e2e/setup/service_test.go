package setup_test

import (
	"path/filepath"
	"testing"

	"picoclaw-lite/app/e2e/rig"
)

func TestServiceInstallWritesAUnitAndHasSystemdStartIt(t *testing.T) {
	linuxOnly(t)
	is, home, _ := newHome(t)
	user := filepath.Dir(home.Dir)
	standIn := folder(t, map[string]string{"systemctl": "#!/bin/sh\necho \"$@\" >>\"$HOME/asked\"\n"})
	home.Env = append(home.Env, "PATH="+standIn)

	home.Write("config.toml", "[channels.magicform]\nenabled = true")
	fails(t, home.Run("service", "install"), 1, "workspace_root") // it would fail at every start
	is.Equal(files(t, user)["asked"], "")

	home.Write("config.toml", "")
	says(t, home.Must("service", "install"), "Started the service.", "enable-linger", "PICOCLAW_GATEWAY_PORT")
	made := files(t, user)
	says(t, made["asked"], "--user daemon-reload\n--user enable --now picoclaw-lite.service\n")
	says(t, made[".config/systemd/user/picoclaw-lite.service"], filepath.Base(rig.Binary())+`" gateway`, "PICOCLAW_LITE_HOME="+home.Dir)
}
