package tracer

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

// This file is all that breakpoints know of the processor.

const supported = true

// Trap is the instruction that makes a breakpoint, INT3.
const Trap = 0xcc

const byBreakpoint = 0x80 // the si_code of its signal, SI_KERNEL

func (t *Thread) trapAddress() uint64 { return t.Regs.Rip - 1 }

// goStackChecks are the instructions, by their first bytes and their length, that
// may come before the branch with which a Go function asks for more stack.
var goStackChecks = []struct {
	start  string
	length int
}{
	{"\x49\x3b\x66\x10", 4}, {"\x4d\x3b\x66\x10", 4}, // CMP with the limit in R14's goroutine
	{"\x4c\x8d\x64\x24", 5}, {"\x4c\x8d\xa4\x24", 8}, // LEA for a larger frame
	{"\x49\x89\xe4", 3}, {"\x49\x81\xec", 7}, {"\x0f\x82", 6}, {"\x72", 2}, // MOV, SUB and JB for a huge one
	// Before Go 1.17, the goroutine is loaded into CX.
	{"\x64\x48\x8b\x0c\x25", 9}, {"\x48\x3b\x61\x10", 4}, {"\x48\x3b\x41\x10", 4}, {"\x48\x8d\x44\x24", 5}, {"\x48\x8d\x84\x24", 8},
}

// Place returns how far into a function, which begins with code, its breakpoint
// belongs. A Go function starts over after it has grown its stack or yielded, so
// there it is the branch that decides this, and Enters can tell the two apart.
// Place reports false for an instruction that cannot be stepped over.
func Place(code []byte, isGo bool) (offset int, ok bool) {
	for more := isGo; more; {
		more = false
		for _, check := range goStackChecks {
			if offset+check.length < len(code)-6 && bytes.HasPrefix(code[offset:], []byte(check.start)) {
				offset, more = offset+check.length, true
			}
		}
	}
	if _, length := branch(code[offset:]); length > 0 && offset > 0 && code[offset-1] == 0x10 {
		return offset, true
	}
	const pushFlags, systemCall = 0x9c, "\x0f\x05"
	return 0, code[0] != Trap && code[0] != pushFlags && string(code[:2]) != systemCall
}

const carryOrZero = 0x41 // the flags on which a JBE jumps

// branch returns how far a JBE jumps, and its length, which is 0 for anything else.
func branch(code []byte) (distance int64, length uint64) {
	switch {
	case code[0] == 0x76:
		return int64(int8(code[1])), 2
	case code[0] == 0x0f && code[1] == 0x86:
		return int64(int32(binary.LittleEndian.Uint32(code[2:]))), 6
	}
	return 0, 0
}

// Enters reports whether a thread at a breakpoint over code goes on into the function.
func (t *Thread) Enters(code []byte) bool {
	_, length := branch(code)
	return length == 0 || t.Regs.Eflags&carryOrZero == 0
}

// Skip moves a thread past the instruction at the start of code, once its
// registers are saved, if that is all that the instruction does.
func (t *Thread) Skip(code []byte) bool {
	switch distance, length := branch(code); {
	case length > 0 && t.Enters(code):
		t.Regs.Rip += length
	case length > 0:
		t.Regs.Rip += length + uint64(distance)
	case string(code[:4]) == "\xf3\x0f\x1e\xfa": // ENDBR64
		t.Regs.Rip += 4
	default:
		return false
	}
	return true
}

// Longest is room for any instruction.
const Longest = 16

// Move returns the instruction at the start of code as it must be to run at a
// place nearby, and how to turn the address at which the thread then stops into
// the true one. It returns nil for one that cannot be moved.
func Move(code []byte, from, to uint64) (moved []byte, back func(uint64) uint64) {
	in, err := x86asm.Decode(code, 64)
	vector := code[0] == 0xc4 || code[0] == 0xc5 || code[0] == 0x62 // The decoder knows few of these.
	if err != nil || in.Op == 0 || in.Op == x86asm.CALL || vector {
		return nil, nil
	}
	moved = bytes.Clone(code[:in.Len])
	_, jumps := in.Args[0].(x86asm.Rel)
	if in.PCRel > 0 && !jumps {
		distance := int64(int32(binary.LittleEndian.Uint32(moved[in.PCRelOff:]))) + int64(from-to)
		if distance != int64(int32(distance)) {
			return nil, nil
		}
		binary.LittleEndian.PutUint32(moved[in.PCRelOff:], uint32(distance))
	}
	return moved, func(address uint64) uint64 {
		if jumps || address-to < Longest {
			return address + from - to
		}
		return address // It has returned, or jumped through a pointer.
	}
}
