//go:build !linux && !darwin

package disk

// Birth gives "", since this system has no name for a file that survives a rename and is never reused.
func Birth(string) string { return "" }
