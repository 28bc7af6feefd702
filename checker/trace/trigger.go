package trace

import "strings"

// A Trigger is the event that a fault waited for, as it happened.
type Trigger struct {
	Node     string `json:"node"`
	Function string `json:"function,omitempty"` // that a thread entered
	Op       string `json:"op,omitempty"`       // that a thread did to File, such as "sync"
	File     string `json:"file,omitempty"`     // a path inside the data directory
	Done     bool   `json:"done,omitempty"`     // the disk had done Op
	Action   string `json:"action,omitempty"`   // the admin action that began
}

// Place says where the thread was held, as in "before the sync of wal/0.wal". It
// is empty if the event held none.
func (t Trigger) Place() string {
	switch {
	case t.Function != "":
		return "in " + ShortFunction(t.Function)
	case t.Op == "":
		return ""
	}
	when, op := "before", strings.Replace(t.Op, "truncate", "truncation", 1)
	if t.Done {
		when = "after"
	}
	return when + " the " + strings.Replace(op, "remove", "removal", 1) + " of " + t.File
}

// Describe adds the event to the text of a fault that waited for it.
func (t Trigger) Describe(fault string) string {
	if place := t.Place(); place != "" {
		return fault + ", with " + t.Node + " held " + place
	} else if t.Action != "" {
		return fault + ", once " + t.Action + " on " + t.Node + " had begun"
	}
	return fault
}

// ShortFunction leaves out the directories of a Go function's package, and the types
// that a generic one was compiled for, which can fill a page.
func ShortFunction(name string) string {
	if from, to := strings.Index(name, "[go.shape."), strings.LastIndexByte(name, ']'); from >= 0 && to > from {
		name = name[:from] + "[…]" + name[to+1:]
	}
	end := strings.IndexAny(name, "([<: ")
	if end < 0 {
		end = len(name)
	}
	return name[strings.LastIndexByte(name[:end], '/')+1:]
}
