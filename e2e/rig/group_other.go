//go:build !unix

package rig

import "os/exec"

// Without process groups, cancelling ends the command alone.
func ownGroup(*exec.Cmd) {}
