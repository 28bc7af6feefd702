package agent

import (
	"cmp"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

// This file is the controller's side of the orders on a store's functions.

const (
	opTrace    op = "trace" // has a keeper trace the functions of what it starts
	opHold     op = "hold"
	opRelease  op = "release"
	opMissing  op = "match"
	opCoverage op = "coverage"
)

// traceSettings are those of [cluster.Spec].
type traceSettings struct {
	Disks, Coverage bool
	Match           string
}

// trace has a node's keepers trace the store's functions, if the cluster needs that.
func (c *remote) trace(node *Node) (err error) {
	if c.Spec.Functions {
		for _, keeper := range node.keepers() {
			_, failure := keeper.ask(message{Op: opTrace, Tracing: traceSettings{c.Spec.Disks, c.Spec.Coverage, c.Spec.CoverageMatch}})
			err = cmp.Or(err, failure)
		}
	}
	return err
}

func (c *remote) hold(node string, id int, h nemesis.Hold) (ending, error) {
	return c.tellKeepers(node, message{Op: opHold, Fault: id, Hold: h}, opRelease, func(met int64, first string) string {
		text := "had " + trace.Count(met, "call") + " held"
		if met == 1 {
			text += ", in " + trace.ShortFunction(first)
		} else if met > 1 {
			text += ", the first in " + trace.ShortFunction(first)
		}
		return text
	})
}

func (c *remote) Missing(node string, p nemesis.FunctionPattern) (string, error) {
	where := cmp.Or(p.In, "the programs on "+node)
	answer, err := c.keeper(node).ask(message{Op: opMissing, Name: where, Hold: nemesis.Hold{Function: p.Match, In: p.In}})
	return answer.Name, err
}

func (c *remote) Coverage(node string) (all []cluster.Function, _ error) {
	began := time.Now()
	for _, keeper := range c.Nodes[node].keepers() {
		late := time.Since(began)
		answer, err := keeper.ask(message{Op: opCoverage})
		if err != nil {
			return nil, err
		}
		for _, f := range answer.Functions {
			f.Ago -= late
			all = append(all, f)
		}
	}
	return all, nil
}
