package disk

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Birth gives a name for a file or folder that survives a rename and that no copy has, or "" if its file system cannot.
func Birth(path string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 || stat.Btime.Sec <= 0 {
		return ""
	}
	return fmt.Sprintf("%d-%d.%d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
