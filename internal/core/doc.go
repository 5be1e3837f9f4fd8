// Package core holds no code. The packages under it are pure: they touch no file, network, database or clock.
package core
