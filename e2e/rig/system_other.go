//go:build !linux

package rig

import (
	"errors"
	"syscall"
)

// Only Linux has network namespaces and a signal for a parent's death.

func raiseLoopback() error { return errors.ErrUnsupported }

func dieWithTests(*syscall.SysProcAttr) {}
