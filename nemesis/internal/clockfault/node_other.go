//go:build linux && !amd64

package clockfault

import (
	"fmt"

	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// Available returns why this machine cannot change a process's clocks.
func Available() error { return fmt.Errorf("clock faults %w", tracer.Available()) }

// No node is ever made on this architecture.
type node struct{}

func newNode(*tracer.Tracer) (*node, error) { return nil, Available() }

func (*node) follow(nemesis.Drift) error { return Available() }
func (*node) readings() readings         { return readings{} }
func (*node) wakeGoPrograms()            {}
