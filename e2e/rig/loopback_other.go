//go:build !linux

package rig

import "errors"

// Only Linux has network namespaces.
func raiseLoopback() error { return errors.ErrUnsupported }
