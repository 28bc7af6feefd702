package nemesis

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Trigger is an event that a fault waits for.
type Trigger struct {
	Event  TriggerEvent `json:"event"`
	Node   Selector     `json:"node,omitempty"`   // where; anywhere, if empty
	Match  string       `json:"match,omitempty"`  // a regular expression, for log lines or the names of functions
	In     string       `json:"in,omitempty"`     // the program or library that has the function; any, if empty
	Op     FileOp       `json:"op,omitempty"`     // what is done to a file
	Files  string       `json:"files,omitempty"`  // a pattern for its name, or with a slash for its path
	Done   bool         `json:"done,omitempty"`   // hold the thread once the disk has done it, and not before
	Action string       `json:"action,omitempty"` // an admin action; any, if empty
	Count  int          `json:"count,omitempty"`  // wait until one node has had the event so many times
	After  Span         `json:"after,omitzero"`   // from the event to the fault
	Within Span         `json:"within,omitzero"`  // if no event comes in this time, skip the fault
}

// A TriggerEvent is a sort of event.
type TriggerEvent string

// The events. The thread that meets a function event or a disk event is held
// until the fault is in force.
const (
	OnLeader    TriggerEvent = "leader"    // a node won an election
	OnCandidate TriggerEvent = "candidate" // a node turned candidate or pre-candidate
	OnLog       TriggerEvent = "log"       // a node logged a matching line
	OnFunction  TriggerEvent = "function"  // a thread entered a matching function
	OnDisk      TriggerEvent = "disk"      // a thread changed or synced a matching file
	OnAdmin     TriggerEvent = "admin"     // an admin action on a node began
)

// Choices lists the events.
func (TriggerEvent) Choices() []string {
	return []string{"leader", "candidate", "log", "function", "disk", "admin"}
}

// A FileOp is something that a store does to a file.
type FileOp string

// The operations.
const (
	WriteFile    FileOp = "write"
	SyncFile     FileOp = "sync"
	RenameFile   FileOp = "rename"
	RemoveFile   FileOp = "remove"
	TruncateFile FileOp = "truncate"
)

// Choices lists the operations.
func (FileOp) Choices() []string { return []string{"write", "sync", "rename", "remove", "truncate"} }

// A Trap is a function event or a disk event, as it is armed on one node. It
// lasts through restarts, and holds one thread: the one that meets it for the
// Count-th time. It is plain data, because it travels to the agent.
type Trap struct {
	Function string `json:",omitempty"` // a regular expression; empty for a disk event
	In       string `json:",omitempty"`
	Sample   Sample `json:",omitzero"` // if set, it stands for Function, which must still not be empty
	Op       FileOp `json:",omitempty"`
	Files    string `json:",omitempty"`
	Done     bool   `json:",omitempty"`
	Count    int    // at least 1
}

// Matches reports whether the trap is set for a path inside the data directory.
func (t Trap) Matches(file string) bool { return Damage{Files: t.Files}.Matches(file) }

// Trap returns the trap that the event needs, if it is of a sort that holds a
// thread. t may be nil.
func (t *Trigger) Trap() (_ Trap, holds bool) {
	if t == nil || (t.Event != OnFunction && t.Event != OnDisk) {
		return Trap{}, false
	}
	match := t.Match
	if t.DrawsFunction() {
		match = "."
	}
	return Trap{Function: match, In: t.In, Op: t.Op, Files: t.Files, Done: t.Done, Count: max(t.Count, 1)}, true
}

// NeedsRoles reports whether only a system that shows its nodes' roles has the
// event. t may be nil.
func (t *Trigger) NeedsRoles() bool {
	return t != nil && (t.Event == OnLeader || t.Event == OnCandidate)
}

// Needs returns what the entry's fault and its event need of the machine.
func (e Entry) Needs() Needs {
	if e.When == nil {
		return e.Kind().Needs
	}
	return e.Kind().Needs.at(e.When.Event)
}

// at adds what it takes to wait for an event.
func (n Needs) at(event TriggerEvent) Needs {
	n.Disks, n.Functions = n.Disks || event == OnDisk, n.Functions || event == OnFunction
	return n
}

// DrawsFunction reports whether the event is the call of a function that Rift is
// to choose. t may be nil.
func (t *Trigger) DrawsFunction() bool { return t != nil && t.Event == OnFunction && t.Match == "" }

func (c Cluster) validateTrigger(t *Trigger) error {
	switch {
	case t == nil:
		return nil
	case t.Event == "":
		return fmt.Errorf("a trigger needs an event: %s", strings.Join(t.Event.Choices(), ", "))
	case t.Event != OnFunction && (t.Event == OnLog) != (t.Match != ""):
		return errors.New("`event: log` needs a `match`, which goes only with that and `event: function`")
	case t.DrawsFunction() && t.Count > 1:
		return errors.New("`count` needs a `match`: without one, Rift draws a function and takes its next call")
	case t.Event == OnDisk && t.Op == "":
		return fmt.Errorf("a disk event needs an `op`: %s", strings.Join(t.Op.Choices(), ", "))
	case t.Event != OnDisk && (t.Op != "" || t.Files != "" || t.Done):
		return errors.New("`op`, `files` and `done` go with `event: disk`")
	case t.Event != OnAdmin && t.Action != "":
		return errors.New("`action` goes with `event: admin`")
	case t.Event != OnFunction && t.In != "":
		return errors.New("`in` goes with `event: function`")
	case t.Count < 0:
		return errors.New("`count` starts at 1")
	case path.IsAbs(t.Files):
		return fmt.Errorf("files %q: a path starts inside the data directory, with no slash before it", t.Files)
	}
	if _, err := regexp.Compile(t.Match); err != nil {
		return err
	}
	if _, err := path.Match(t.Files, ""); err != nil {
		return fmt.Errorf("files %q: %w", t.Files, err)
	}
	hosts, err := (&Targets{Cluster: c}).Select(t.Node, Moment{Leader: c.Nodes[0]})
	if i := slices.IndexFunc(hosts, func(host string) bool { return !slices.Contains(c.Nodes, host) }); i >= 0 {
		return fmt.Errorf("events happen on nodes, not on the %s", hosts[i])
	}
	return err
}
