//go:build linux && !amd64

package tracer

import "golang.org/x/sys/unix"

// Available refuses this processor, so nothing here is ever called.

const (
	supported    = false
	byBreakpoint = 0
)

// Trap is the instruction that makes a breakpoint.
const Trap = 0

// Place returns how far into a function its breakpoint belongs.
func Place([]byte, bool) (offset int, ok bool) { return 0, false }

// Enters reports whether a thread at a breakpoint goes on into the function.
func (*Thread) Enters([]byte) bool { return false }

// Emulate does what an instruction would do, if it can.
func Emulate(int, *unix.PtraceRegs, []byte) bool { return false }

func (*Thread) trapAddress() uint64 { return 0 }
func (*Thread) hideWakeUp()         {}
