package cli

import (
	"testing"

	"picoclaw-lite/app/e2e/rig"
)

func TestAnEmptyArgumentAsFromAnUnsetVariableIsRefused(t *testing.T) {
	f := rig.New(t)
	f.Exits(f.Home.Run("agents", "update", "", "--model", "other"), 2, "AGENT is empty")
	f.Exits(f.Home.Run("agents", "show", " "), 2, "AGENT is empty")
	f.Exits(f.Home.Run("batch", "notes", ""), 2, "FILE is empty")
	f.Lacks(f.Home.Must("agents", "show", "main"), "other")
}

func TestAJobTakesNoFolderAsItsFile(t *testing.T) {
	f := rig.New(t)
	for _, path := range []string{t.TempDir(), ""} {
		f.Exits(f.Home.Run("cron", "add", "-n", "j", "-m", "Go.", "--every", "1h", "--file", path), 1, "is a folder")
	}
}
