//go:build bench

package bench

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// usage is what Linux has counted for a process, in bytes where it has no other unit.
type usage struct {
	cpu      time.Duration
	switches int64
	// written is what the process has sent on its way to storage, in whole pages.
	written int64
	// What is resident and not private is pages of files, above all of the binary, which the system can drop.
	resident, private, peak int64
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the rest of this section reads Linux's /proc")
	}
}

func (s *service) usage() usage {
	needLinux(s.t)
	dir := fmt.Sprintf("/proc/%d/", s.process.Process.Pid)
	status := string(must(os.ReadFile(dir + "status")))
	u := usage{
		written:  field(string(must(os.ReadFile(dir+"io"))), "write_bytes"),
		resident: field(status, "VmRSS") << 10, private: field(status, "RssAnon") << 10, peak: field(status, "VmHWM") << 10,
	}
	for _, thread := range must(filepath.Glob(dir + "task/*")) {
		var running, waiting, turns int64
		must(fmt.Sscan(string(must(os.ReadFile(thread+"/schedstat"))), &running, &waiting, &turns))
		u.cpu, u.switches = u.cpu+time.Duration(running), u.switches+turns
	}
	return u
}

func field(text, name string) (value int64) {
	_, rest, _ := strings.Cut(text, "\n"+name+":")
	must(fmt.Sscan(rest, &value))
	return value
}

// commits reads the count of transactions in the header of SQLite's WAL index.
func (g *gateway) commits() uint32 {
	return binary.NativeEndian.Uint32(must(os.ReadFile(filepath.Join(g.home.Dir, "lite.db-shm")))[8:])
}
