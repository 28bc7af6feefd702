package nemesis

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/rift-harness/rift/internal/yamlfile"
)

// An Entry is one item of a scenario's `faults`: a time, and a fault.
type Entry struct {
	At     Span     `json:"at,omitzero"`      // from the moment the cluster first serves
	For    Span     `json:"for,omitzero"`     // until the end of the run, if zero
	Every  Span     `json:"every,omitzero"`   // from one start to the next
	Times  int      `json:"times,omitempty"`  // limits Every
	When   *Trigger `json:"when,omitempty"`   // an event to wait for, after At
	Follow bool     `json:"follow,omitempty"` // aim again at each new leader
	Group  string   `json:"group,omitempty"`  // the Raft group whose leader, followers and elections are meant
	Fault  Fault    `json:"-"`                // stands under the name of its kind
}

var timingKeys = []string{"at", "for", "every", "times", "when", "follow", "group"}

// Kind returns the kind of the entry's fault.
func (e Entry) Kind() Kind { return kindOf(e.Fault) }

// Label returns the fault's `kind` in the fault log. That is the name of its
// kind, unless the fault has a Label method that tells its uses apart.
func (e Entry) Label() string {
	if f, ok := e.Fault.(interface{ Label() string }); ok {
		return f.Label()
	}
	return e.Kind().Name
}

// Lasts reports whether the fault stays in force until it is undone.
func (e Entry) Lasts(c Cluster) bool {
	brief, ok := e.Fault.(Brief)
	return !ok || brief.Takes(c) == 0
}

// Target points to the fault's nodes, or else to its links.
func (e Entry) Target() (*Nodes, *Links) { return e.Fault.target() }

// Config points to the settings that the fault gives its nodes, if it gives any.
func (e Entry) Config() *Config {
	if f, ok := e.Fault.(interface{ config() *Config }); ok {
		return f.config()
	}
	return nil
}

// Clone returns an entry whose selectors can be replaced without changing e.
func (e Entry) Clone() Entry {
	settings := reflect.ValueOf(e.Fault).Elem()
	clone := reflect.New(settings.Type())
	clone.Elem().Set(settings)
	if e.Fault = clone.Interface().(Fault); e.When != nil {
		e.When = new(*e.When)
	}
	return e
}

// SelectorFields points to every selector that the entry states.
func (e Entry) SelectorFields() (all []*Selector) {
	if nodes, links := e.Target(); nodes != nil {
		all = []*Selector{&nodes.Node}
	} else {
		all = []*Selector{&links.From, &links.To, &links.Node}
	}
	if e.When != nil {
		all = append(all, &e.When.Node)
	}
	return all
}

// Selectors returns the selectors that the entry states, and any that its shape implies.
func (e Entry) Selectors() (all []Selector) {
	for _, s := range e.SelectorFields() {
		all = append(all, *s)
	}
	if _, links := e.Target(); links != nil && links.Shape == LeaderMinority {
		all = append(all, Selector{selLeader})
	}
	return all
}

// MarshalJSON puts the fault under the name of its kind.
func (e Entry) MarshalJSON() ([]byte, error) {
	type timing Entry // without this method
	head, err := json.Marshal(timing(e))
	if err != nil {
		return nil, err
	}
	settings, err := json.Marshal(e.Fault)
	if head = head[:len(head)-1]; len(head) > 1 {
		head = append(head, ',')
	}
	return fmt.Appendf(head, "%q:%s}", e.Kind().Name, settings), err
}

// String writes the fault and its trigger on one line, much as a scenario would.
func (e Entry) String() string {
	text, err := json.Marshal(Entry{When: e.When, Follow: e.Follow, Group: e.Group, Fault: e.Fault})
	if err != nil {
		return fmt.Sprintf("(%v)", err)
	}
	line := yamlfile.Inline(text)
	return line[1 : len(line)-1]
}
