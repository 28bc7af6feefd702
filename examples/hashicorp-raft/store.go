package main

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/hashicorp/raft"
)

// A command is one entry of the log. By default reads are commands too, so they are
// linearizable with no help from leases or clocks.
type command struct {
	Key   string  `json:"key"`
	Value *string `json:"value,omitempty"` // nil for a read
	Old   *string `json:"old,omitempty"`   // makes a write conditional; empty for an absent key
}

// A result is what a command found in its key, and whether that stopped it.
type result struct {
	Value    string `json:"value"`
	Rejected bool   `json:"rejected"`
}

// A store is the state machine that Raft replicates.
type store struct {
	mu     sync.Mutex
	values map[string]string
}

func (s *store) execute(c command) result {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.values[c.Key]
	rejected := c.Old != nil && *c.Old != held
	if c.Value != nil && !rejected {
		s.values[c.Key] = *c.Value
	}
	return result{held, rejected}
}

// Apply implements raft.FSM. Skipping an entry would leave this node different
// from the others, so it stops at one that it cannot read.
func (s *store) Apply(entry *raft.Log) any {
	var c command
	if err := json.Unmarshal(entry.Data, &c); err != nil {
		panic(fmt.Sprintf("entry %d is damaged: %v", entry.Index, err))
	}
	return s.execute(c)
}

// Snapshot implements raft.FSM.
func (s *store) Snapshot() (raft.FSMSnapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, err := json.Marshal(s.values)
	return snapshot(data), err
}

// Restore implements raft.FSM.
func (s *store) Restore(from io.ReadCloser) error {
	values := map[string]string{}
	if err := json.NewDecoder(from).Decode(&values); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values = values
	return nil
}

type snapshot []byte

// Persist implements raft.FSMSnapshot. Raft cancels the sink after an error.
func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := sink.Write(s); err != nil {
		return err
	}
	return sink.Close()
}

// Release implements raft.FSMSnapshot.
func (snapshot) Release() {}
