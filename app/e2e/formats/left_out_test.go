package formats

import (
	"path/filepath"
	"testing"
)

func TestABackupOfAnUpgradedHomeListsNoFolderThatItHoldsAsLeftOut(t *testing.T) {
	f := restoreBusyHome(t)
	f.Lacks(f.Home.Must("backup", filepath.Join(t.TempDir(), "again.tar.gz")), "0193a5b0-7000-7000-8000-000000000002")
}
