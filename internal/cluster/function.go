package cluster

import "time"

// A Function is one whose coverage a node records.
type Function struct {
	Name    string
	Program string        // the base name of its binary or library
	Source  string        `json:",omitempty"` // that of its source file, if it is a Go program's own
	Ran     bool          `json:",omitempty"`
	Ago     time.Duration `json:",omitempty"` // if so, how long before the question it first did
}
