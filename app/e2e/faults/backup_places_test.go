//go:build linux

package faults_test

import (
	"os"
	"testing"

	"picoclaw-lite/app/e2e/rig"
)

func TestABackupPassesOverTheLostAndFoundOfADiskMountedInTheHome(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Home.Write("skills/a/SKILL.md", "kept")
	s.NoErr(os.Mkdir(s.path("skills/lost+found"), 0))
	archive := s.backUp()
	s.moveTo(t.TempDir())
	s.Home.Must("restore", archive)
	s.Equal(s.Read(s.path("skills/a/SKILL.md")), "kept")
	s.True(!rig.Exists(s.path("skills/lost+found")))
}

func TestARestoreFromAPipeAsksForAFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Exits(s.Home.Shell("cat '"+s.backUp()+"' | picoclaw-lite restore /dev/stdin --force"), 1, "save it as a file")
}
