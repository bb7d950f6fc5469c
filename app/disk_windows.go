package app

import (
	"os"

	"golang.org/x/sys/windows"
)

func freeSpace(dir string) (int64, error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	return int64(free), err
}

// checkWritable sees only that the path can be reached: Windows tells no more without a write.
func checkWritable(path string) error {
	_, err := os.Stat(path)
	return err
}
