// Package spool keeps bytes that are too many for memory in a temporary file,
// which has no name and so outlives no process. It imports nothing of Rift.
package spool

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
)

// A Spool is a list of pieces that only grows. The zero Spool is empty, and a
// small one never touches the disk. Goroutines may share it once it is complete.
type Spool struct {
	file    *os.File
	written int64
	tail    []byte // what follows the bytes that are written
	full    bool   // the file takes no more, so the tail grows instead
	failure atomic.Pointer[error]
}

// A Place says where a piece is. The zero Place holds nothing.
type Place struct{ Offset, Length int64 }

// tailSize is how much gathers in memory before it is written.
const tailSize = 2 << 20

// Put adds a copy of a piece.
func (s *Spool) Put(piece []byte) Place {
	p := Place{s.written + int64(len(s.tail)), int64(len(piece))}
	if s.tail = append(s.tail, piece...); len(s.tail) >= tailSize && !s.full {
		s.full = s.flush() != nil
	}
	return p
}

func (s *Spool) flush() error {
	if s.file == nil {
		file, err := os.CreateTemp("", "rift-spool-")
		if err != nil {
			return err
		}
		if s.file = file; os.Remove(file.Name()) != nil { // Windows does not remove an open file.
			runtime.AddCleanup(s, func(f *os.File) { _ = errors.Join(f.Close(), os.Remove(f.Name())) }, file)
		}
	}
	if _, err := s.file.WriteAt(s.tail, s.written); err != nil {
		return err
	}
	s.written, s.tail = s.written+int64(len(s.tail)), s.tail[:0]
	return nil
}

// Memory returns how many bytes are in memory because the disk would not take them.
func (s *Spool) Memory() int64 { return max(0, int64(len(s.tail))-tailSize) }

// Get returns a copy of a piece, in buffer if that has room.
func (s *Spool) Get(p Place, buffer []byte) ([]byte, error) {
	if p.Offset >= s.written {
		return append(buffer[:0], s.tail[p.Offset-s.written:][:p.Length]...), nil
	}
	buffer = slices.Grow(buffer[:0], int(p.Length))[:p.Length]
	if _, err := s.file.ReadAt(buffer, p.Offset); err != nil {
		err = fmt.Errorf("read back a part of the history from a temporary file: %w", err)
		s.failure.CompareAndSwap(nil, &err)
		return nil, err
	}
	return buffer, nil
}

// Err returns the first error of Get, for callers that had no way to return it.
func (s *Spool) Err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}
