//go:build unix

package app

import "golang.org/x/sys/unix"

func freeSpace(dir string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // Bsize's type differs between systems
}

func checkWritable(path string) error { return unix.Access(path, unix.W_OK) }
