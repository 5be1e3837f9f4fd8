//go:build !linux

package disk

func swap(_, _ string) bool { return false }
