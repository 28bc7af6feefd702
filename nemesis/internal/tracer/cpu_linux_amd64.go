package tracer

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"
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

// Emulate does to a thread's registers what the instruction at the start of code would do, if it
// is one of those with which most functions begin. The breakpoint can then stay,
// and no other thread slips past it. It leaves the flags, which no function reads
// on entry. It may block.
func Emulate(tid int, r *unix.PtraceRegs, code []byte) bool {
	all := [16]*uint64{&r.Rax, &r.Rcx, &r.Rdx, &r.Rbx, &r.Rsp, &r.Rbp, &r.Rsi, &r.Rdi, &r.R8, &r.R9, &r.R10, &r.R11, &r.R12, &r.R13, &r.R14, &r.R15}
	var rex byte
	var prefix uint64
	if code[0]&0xf0 == 0x40 {
		rex, prefix = code[0], 1
	}
	op, operands := code[prefix], code[prefix+1]
	switch distance, length := branch(code); {
	case length > 0 && r.Eflags&carryOrZero == 0:
		r.Rip += length
	case length > 0:
		r.Rip += length + uint64(distance)
	case string(code[:4]) == "\xf3\x0f\x1e\xfa": // ENDBR64
		r.Rip += 4
	case string(code[:3]) == "\x48\x83\xec": // SUB from SP
		r.Rip, r.Rsp = r.Rip+4, r.Rsp-uint64(int8(code[3]))
	case string(code[:3]) == "\x48\x81\xec":
		r.Rip, r.Rsp = r.Rip+7, r.Rsp-uint64(int32(binary.LittleEndian.Uint32(code[3:])))
	case op == 0x89 && operands >= 0xc0: // MOV between registers
		value := *all[operands>>3&7|rex&4<<1]
		if rex&8 == 0 {
			value = uint64(uint32(value))
		}
		r.Rip, *all[operands&7|rex&1<<3] = r.Rip+prefix+2, value
	case op&0xf8 == 0x50: // PUSH
		word := binary.LittleEndian.AppendUint64(nil, *all[op&7|rex&1<<3])
		// Unlike /proc, this call heeds a guard page. The thread then meets it itself.
		if n, _ := unix.ProcessVMWritev(tid, []unix.Iovec{{Base: &word[0], Len: 8}}, []unix.RemoteIovec{{Base: uintptr(r.Rsp - 8), Len: 8}}, 0); n != 8 {
			return false
		}
		r.Rip, r.Rsp = r.Rip+prefix+1, r.Rsp-8
	default:
		return false
	}
	return true
}
