//go:build !linux

package testenv

import "testing"

// Sandbox skips the test: clusters run on Linux only.
func Sandbox(t testing.TB) { t.Skip("clusters run on Linux only") }

// Exclusive skips the test: clusters run on Linux only.
func Exclusive(t testing.TB) { Sandbox(t) }

// Alone does the same.
func Alone(t testing.TB) { Sandbox(t) }
