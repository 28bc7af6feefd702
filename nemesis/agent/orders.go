package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/nemesis/internal/diskfault"
)

// This file is the controller's side of orders on disks and clocks.

// An ending ends an order that lasts, and says what it met.
type ending func() (trace.Impact, error)

func (c *remote) Do(node string, order nemesis.Order) (nemesis.Undo, error) {
	id := int(c.lastOrder.Add(1))
	position := uint64(slices.Index(c.Spec.Nodes, node) + 1) // so that one seed harms each node differently
	var impact trace.Impact
	var end ending
	var err error
	switch o := order.(type) {
	case nemesis.WipeDisk:
		impact, err = c.wipe(node)
	case nemesis.Damage:
		impact, err = c.corrupt(node, o, o.Seed+position)
	case nemesis.LosePower:
		impact, err = c.powerLoss(node, o.Torn, o.Seed+position)
	case nemesis.FlushDisk:
		err = c.flush(node)
	case nemesis.Stall:
		end, err = c.stall(node, id, o)
	case nemesis.Hold:
		end, err = c.hold(node, id, o)
	case nemesis.Skew:
		end, err = c.skew(node, id, o)
	case nemesis.HoldProgram:
		end, err = c.holdProgram(node, id, o)
	default:
		err = fmt.Errorf("the agent has no order %T", order)
	}
	return func() (met trace.Evidence, err error) {
		if end != nil {
			impact, err = end()
		}
		if impact.Node = node; impact.Text != "" {
			met.Impacts = []trace.Impact{impact}
		}
		return met, err
	}, err
}

// unstalled gives a node's keeper an order that no stall of its disk may hold up.
func (c *remote) unstalled(node string, order message) (message, error) {
	if !c.Spec.Disks {
		return c.keeper(node).ask(order)
	}
	_, before := c.Agent.ask(message{Op: opLift, Name: node, On: true})
	answer, err := c.keeper(node).ask(order)
	_, after := c.Agent.ask(message{Op: opLift, Name: node})
	return answer, cmp.Or(before, err, after)
}

// stallPatience bounds an order that a stall of the disk may hold up for as long
// as it lasts.
const stallPatience = 2 * time.Second

// unlessStalled gives such an order to the keeper of a node that may be up. If no
// answer comes in time, it returns an empty one.
func (c *remote) unlessStalled(node string, order message) (message, error) {
	ctx, cancel := context.WithTimeout(context.Background(), stallPatience)
	defer cancel()
	answer, err := c.keeper(node).call(ctx, order)
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return answer, err
}

func (c *remote) Mark(node string) error {
	if !c.Spec.Watched() {
		return nil
	}
	_, err := c.keeper(node).ask(message{Op: opMark})
	return err
}

// survey asks where the store of a node that is down keeps its data.
func (c *remote) survey(node string) (diskfault.Survey, error) {
	answer, err := c.keeper(node).ask(message{Op: opSurvey})
	return answer.Survey, err
}

func (c *remote) wipe(node string) (trace.Impact, error) {
	survey, err := c.survey(node)
	if err == nil {
		c.Nodes[node].seeded.Store(false)
		_, err = c.unstalled(node, message{Op: opWipe})
	}
	if impact, missed := survey.Missed(); missed {
		return impact, err
	}
	// An earlier fault may have left nothing in what is still the place of the data.
	return trace.Impact{Met: int64(max(survey.Files, 1)), Text: "lost " + trace.Count(survey.Files, "file")}, err
}

func (c *remote) powerLoss(node string, torn bool, seed uint64) (trace.Impact, error) {
	survey, err := c.survey(node)
	if err != nil {
		return trace.Impact{}, err
	}
	answer, err := c.Agent.ask(message{Op: opPowerLoss, Name: node, On: torn, Seed: seed})
	if impact, missed := survey.Missed(); missed {
		return impact, err
	}
	return answer.Impact, err
}

func (c *remote) flush(node string) error {
	if _, err := c.unlessStalled(node, message{Op: opWriteBack}); err != nil {
		return err
	}
	_, err := c.Agent.ask(message{Op: opFlush, Name: node})
	return err
}

func (c *remote) corrupt(node string, d nemesis.Damage, seed uint64) (trace.Impact, error) {
	// Files that the scenario names are its target, whatever they hold.
	if d.Files == "" {
		survey, err := c.survey(node)
		if impact, missed := survey.Missed(); missed || err != nil {
			return impact, err
		}
	}
	answer, err := c.unstalled(node, message{Op: opCorrupt, Damage: d, Seed: seed})
	return answer.Impact, err
}

func (c *remote) stall(node string, id int, s nemesis.Stall) (ending, error) {
	_, err := c.Agent.ask(message{Op: opStall, Name: node, Fault: id, Stall: s})
	return func() (trace.Impact, error) {
		answer, err := c.Agent.ask(message{Op: opUnstall, Name: node, Fault: id})
		if err != nil {
			return trace.Impact{}, err
		}
		// An empty directory says nothing here: the stall may have kept it so.
		found, err := c.unlessStalled(node, message{Op: opSurvey})
		if found.Survey.Elsewhere != "" {
			answer.Impact, _ = found.Survey.Missed()
		}
		return answer.Impact, err
	}, err
}

func (c *remote) skew(node string, id int, s nemesis.Skew) (ending, error) {
	return c.tellKeepers(node, message{Op: opSkew, Fault: id, Skew: s}, opUnskew, func(met int64, _ string) string {
		return "took " + trace.Count(met, "reading") + " of a changed clock"
	})
}

// tellKeepers gives an order that lasts to all of a node's keepers, since the
// node may be restarted under another.
func (c *remote) tellKeepers(node string, order message, undo op, describe func(met int64, first string) string) (ending, error) {
	tell := func() (impact trace.Impact, err error) {
		first := "" // the first name that any keeper answers with
		for _, keeper := range c.Nodes[node].keepers() {
			answer, failure := keeper.ask(order)
			impact.Met, first, err = impact.Met+answer.Impact.Met, cmp.Or(first, answer.Name), errors.Join(err, failure)
		}
		impact.Text = describe(impact.Met, first)
		return impact, err
	}
	_, err := tell()
	order.Op = undo
	return tell, err
}

func (c *remote) holdProgram(node string, id int, hold nemesis.HoldProgram) (ending, error) {
	return c.tellKeepers(node, message{Op: opHoldProgram, Fault: id, Program: hold}, opReleaseProgram, func(met int64, _ string) string {
		if met == 0 {
			return "was not running " + hold.Name
		}
		return "was running " + hold.Name
	})
}
