// Package hosttest is the contract suite that every adapter passes.
package hosttest
