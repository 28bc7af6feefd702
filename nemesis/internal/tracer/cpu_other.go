//go:build linux && !amd64

package tracer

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

// Skip moves a thread past an instruction that does nothing else.
func (*Thread) Skip([]byte) bool { return false }

// Longest is room for any instruction.
const Longest = 4

// Move returns an instruction as it must be to run at another place.
func Move([]byte, uint64, uint64) (moved []byte, back func(uint64) uint64) { return nil, nil }

func (*Thread) trapAddress() uint64 { return 0 }
func (*Thread) hideWakeUp()         {}
