package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// A record is a header, a payload and an end mark. The header holds the
// payload's length, the payload's checksum and a checksum of those two: without
// the last, a damaged length would pass for a record cut short by a crash. The
// mark is not zero, so zeros at the end of a file never belong to a whole record.
//
// The payload is a Raft message used as a container, as the library itself does
// for its storage thread: it has fields for exactly what a [State] holds.
const (
	headerSize = 12
	endMark    = 0xA5
)

var errTorn = errors.New("incomplete record")

// checksum asks for the table each time. The library makes it only once, and this
// way Rift's other commands do not wait for that.
func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func encode(s State) ([]byte, error) {
	record, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, headerSize, 512), &pb.Message{
		Term: s.Hard.Term, Vote: s.Hard.Vote, Commit: s.Hard.Commit,
		Snapshot: s.Snapshot, Entries: s.Entries, From: &s.Self,
	})
	if err != nil {
		return nil, err
	}
	payload := record[headerSize:]
	if len(payload) > math.MaxInt32 {
		return nil, fmt.Errorf("a record of %d bytes is too large", len(payload))
	}
	binary.LittleEndian.PutUint32(record[0:], uint32(len(payload)))
	binary.LittleEndian.PutUint32(record[4:], checksum(payload))
	binary.LittleEndian.PutUint32(record[8:], checksum(record[:8]))
	return append(record, endMark), nil
}

// decode reads the record at the start of data and returns its size.
func decode(data []byte) (State, int, error) {
	if len(data) < headerSize {
		return State{}, 0, errTorn
	}
	if binary.LittleEndian.Uint32(data[8:]) != checksum(data[:8]) {
		return State{}, 0, errors.New("wrong header checksum")
	}
	end := headerSize + int64(binary.LittleEndian.Uint32(data))
	if end >= int64(len(data)) {
		return State{}, 0, errTorn
	}
	payload := data[headerSize:end]
	if binary.LittleEndian.Uint32(data[4:]) != checksum(payload) || data[end] != endMark {
		return State{}, 0, errors.New("wrong checksum")
	}
	var m pb.Message
	if err := proto.Unmarshal(payload, &m); err != nil {
		return State{}, 0, err
	}
	hard := &pb.HardState{Term: m.Term, Vote: m.Vote, Commit: m.Commit}
	return State{Hard: hard, Snapshot: m.Snapshot, Entries: m.Entries, Self: m.GetFrom()}, int(end) + 1, nil
}

// replay folds a file's records into one state. It ignores a last write that a
// crash interrupted: a record that stops short, perhaps followed by blocks that
// were never filled.
func replay(data []byte) (State, error) {
	data = bytes.TrimRight(data, "\x00")
	var state State
	offset := 0
	for offset == 0 || offset < len(data) {
		record, size, err := decode(data[offset:])
		// The first record arrives by rename, so no crash can tear it.
		if errors.Is(err, errTorn) && offset > 0 {
			break
		}
		if err == nil {
			err = state.extend(record)
		}
		if err != nil {
			return State{}, fmt.Errorf("at byte %d: %w", offset, err)
		}
		offset += size
	}
	return state, nil
}

// extend adds a record to s. An entry replaces those at and after its index.
func (s *State) extend(record State) error {
	if (s.Snapshot == nil) == (record.Snapshot == nil) {
		return errors.New("a snapshot belongs in the first record and in no other")
	}
	if s.Snapshot == nil {
		s.Snapshot, s.Self = record.Snapshot, record.Self
	}
	base := s.Snapshot.GetMetadata().GetIndex()
	for _, entry := range record.Entries {
		if entry.GetIndex() <= base || entry.GetIndex()-base-1 > uint64(len(s.Entries)) {
			return fmt.Errorf("entry %d is out of sequence", entry.GetIndex())
		}
		s.Entries = append(s.Entries[:entry.GetIndex()-base-1], entry)
	}
	s.Hard = record.Hard
	if commit := s.Hard.GetCommit(); commit < base || commit-base > uint64(len(s.Entries)) {
		return fmt.Errorf("commit index %d is outside the log", commit)
	}
	return nil
}
