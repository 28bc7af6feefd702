package trace

import "time"

// A Function is one of the store's functions, in a run that recorded coverage.
// Those that never ran are listed too.
type Function struct {
	Name    string `json:"name"`
	Program string `json:"program"`          // the base name of the binary or library that holds it
	Source  string `json:"source,omitempty"` // the base name of its source file, if it is a Go program's own
	// First is when it first ran on each node, in any of the node's processes.
	// A node on which it never ran is absent.
	First map[string]time.Duration `json:"first,omitempty"`
}
