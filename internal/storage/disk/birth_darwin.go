package disk

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Birth gives a name for a file or folder that survives a rename and that no copy has, or "" if its file system cannot.
func Birth(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || stat.Btim.Sec <= 0 {
		return ""
	}
	return fmt.Sprintf("%d-%d.%d", stat.Ino, stat.Btim.Sec, stat.Btim.Nsec)
}
