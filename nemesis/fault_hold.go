package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A hold delays the threads that enter some functions, while the rest of their
// process runs on.
type hold struct {
	Nodes
	Function string `json:"function,omitempty"` // a regular expression; if empty, the function that `when` met
	In       string `json:"in,omitempty"`       // the program or library that has it; any, if empty
	By       Span   `json:"by,omitzero"`        // until the fault ends, if zero
	Count    int    `json:"count,omitempty"`    // hold only the call of that number
}

func init() {
	Define[hold](Kind{Name: "hold", About: "Delays the threads that enter a function.", Needs: Needs{Functions: true}, Chaos: []Draw{{
		At: OnFunction, ImpliedBy: []ChaosKind{"kill", "pause"}, Chance: 0.2,
		Fault: func(d *Dice) Fault { return &hold{Nodes: atTrigger(), By: d.Between(0.05, 1.5)} },
	}}})
}

// A Hold is what one fault does to the threads that enter a matching function. It
// lasts through restarts, until it is undone, which lets them all go on.
type Hold struct {
	Function string        `json:",omitempty"`
	In       string        `json:",omitempty"`
	By       time.Duration `json:",omitempty"` // 0 holds them until then
	Count    int           `json:",omitempty"` // 0 holds every call
}

func (Hold) order() {}

func (f *hold) Validate(Aim) error {
	if f.Count < 0 {
		return errors.New("`count` starts at 1")
	}
	_, err := regexp.Compile(f.Function)
	return err
}

func (f *hold) Describe(a Aim) string {
	function := cmp.Or(f.Function, "one function")
	how := "calls of " + function
	if f.Count > 0 {
		how = fmt.Sprintf("call %d of %s", f.Count, function)
	}
	if !f.By.IsZero() {
		how += " by " + a.Cluster.Length(f.By).String()
	}
	return a.Text("hold", how)
}

func (f *hold) Apply(_ context.Context, s *Strike) (Undo, error) {
	function := cmp.Or(f.Function, Exactly(s.Trigger.Function))
	return s.EachNode(func(n Node) (Undo, error) { return n.Do(Hold{function, f.In, s.Cluster.Length(f.By), f.Count}) })
}

func (*hold) Bit(e trace.Evidence) bool { return e.Met() }
func (*hold) Excuse(Cluster) Excuse     { return HeldThread() }

// validateTrigger is the part of Validate that depends on the entry's `when`.
func (f *hold) validateTrigger(t *Trigger) error {
	if f.Function == "" && (t == nil || t.Event != OnFunction) {
		return errors.New("hold needs a `function`: a regular expression for its name, as `rift functions` lists them")
	}
	return nil
}

// Exactly returns the pattern that matches one function and no other.
func Exactly(function string) string { return "^" + regexp.QuoteMeta(function) + "$" }

// A FunctionPattern is one that an entry states.
type FunctionPattern struct {
	Match, In string
	Keys      []string // under which the entry has it
}

// FunctionPatterns returns those of the entry's event and of its fault.
func (e Entry) FunctionPatterns() (all []FunctionPattern) {
	if e.When != nil && e.When.Event == OnFunction && !e.When.DrawsFunction() {
		all = append(all, FunctionPattern{e.When.Match, e.When.In, []string{"when", "match"}})
	}
	if f, ok := e.Fault.(*hold); ok && f.Function != "" {
		all = append(all, FunctionPattern{f.Function, f.In, []string{"hold", "function"}})
	}
	return all
}
