package nemesis

import (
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
	Function string `json:"function"`        // a regular expression
	In       string `json:"in,omitempty"`    // the program or library that has it; any, if empty
	By       Span   `json:"by,omitzero"`     // until the fault ends, if zero
	Count    int    `json:"count,omitempty"` // hold only the call of that number
}

func init() {
	Define[hold](Kind{Name: "hold", About: "Delays the threads that enter a function.", Needs: Needs{Functions: true}})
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
	if f.Function == "" {
		return errors.New("hold needs a `function`: a regular expression for its name, as `rift functions` lists them")
	} else if f.Count < 0 {
		return errors.New("`count` starts at 1")
	}
	_, err := regexp.Compile(f.Function)
	return err
}

func (f *hold) Describe(a Aim) string {
	how := "calls of " + f.Function
	if f.Count > 0 {
		how = fmt.Sprintf("call %d of %s", f.Count, f.Function)
	}
	if !f.By.IsZero() {
		how += " by " + a.Cluster.Length(f.By).String()
	}
	return a.Text("hold", how)
}

func (f *hold) Apply(_ context.Context, s *Strike) (Undo, error) {
	return s.EachNode(func(n Node) (Undo, error) { return n.Do(Hold{f.Function, f.In, s.Cluster.Length(f.By), f.Count}) })
}

func (*hold) Bit(e trace.Evidence) bool { return e.Met() }
func (*hold) Excuse(Cluster) Excuse     { return HeldThread() }

// A FunctionPattern is one that an entry states.
type FunctionPattern struct {
	Match, In string
	Keys      []string // under which the entry has it
}

// FunctionPatterns returns those of the entry's event and of its fault.
func (e Entry) FunctionPatterns() (all []FunctionPattern) {
	if e.When != nil && e.When.Event == OnFunction {
		all = append(all, FunctionPattern{e.When.Match, e.When.In, []string{"when", "match"}})
	}
	if f, ok := e.Fault.(*hold); ok {
		all = append(all, FunctionPattern{f.Function, f.In, []string{"hold", "function"}})
	}
	return all
}
