package disk

import "golang.org/x/sys/unix"

// swap exchanges two files. Unlike a rename over a file, that does not make ext4 or Btrfs write the new one out at once.
func swap(a, b string) bool {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE) == nil
}
