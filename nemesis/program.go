package nemesis

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// HoldProgram keeps one of a node's programs down or frozen, with all that it
// started, while the others run on. It lasts through restarts, until it is undone.
type HoldProgram struct {
	Name   string
	Freeze bool `json:",omitempty"`
	// Patience is how long it may take to heed the stop signal. Without any, it is killed.
	Patience time.Duration `json:",omitempty"`
}

func (HoldProgram) order() {}

// oneProgram narrows the fault that embeds it to one of its nodes' programs.
type oneProgram struct {
	Program string `json:"program,omitempty"`
}

func (p oneProgram) name() string { return strings.ToLower(p.Program) }

func (p oneProgram) validate(a Aim, wipe bool) error {
	if p.Program == "" {
		return nil
	} else if wipe {
		return errors.New("a wipe takes the whole node down, so it goes without `program`")
	}
	for _, node := range a.Nodes {
		if names := a.Cluster.KindOf(node).Programs; len(names) < 2 {
			return fmt.Errorf("%s runs only one program: leave out `program`", node)
		} else if !slices.Contains(names, p.name()) {
			return fmt.Errorf("%s has no program %q, only %s", node, p.Program, strings.Join(names, ", "))
		}
	}
	return nil
}

// action returns what is done to a node, as in "kill sentinel on".
func (p oneProgram) action(verb string) string {
	if p.Program == "" {
		return verb
	}
	return verb + " " + p.name() + " on"
}

func (p oneProgram) hold(s *Strike, order HoldProgram) (Undo, error) {
	order.Name = p.name()
	return s.EachNode(func(n Node) (Undo, error) { return n.Do(order) })
}

// narrow makes an excuse for a node one for a program of it. The rest of the node
// may work on, so no check may count on its being out.
func (p oneProgram) narrow(e Excuse) Excuse {
	e.Out = e.Out && p.Program == ""
	return e
}
