package consistency

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// counterCheck checks bounds. A read counts every add that was acknowledged
// before it began, and may count any other that began before it ended.
type counterCheck struct {
	*check
	initial int64
}

func (c *check) runCounter(initial history.Value) error {
	n, ok := initial.Int()
	if !ok && !initial.IsNull() {
		return fmt.Errorf("a counter's initial value is an integer, not %s", brief(initial.String()))
	}
	return c.run(counterCheck{c, n})
}

// A tally gives, for any moment, the sums of the increments and of the
// decrements that came before it.
type tally []sums

type sums struct{ at, up, down int64 }

func (t tally) accumulate() {
	slices.SortFunc(t, func(a, b sums) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(t); i++ {
		t[i].up, t[i].down = t[i].up+t[i-1].up, t[i].down+t[i-1].down
	}
}

func (t tally) before(at int64) sums {
	i, _ := slices.BinarySearchFunc(t, at, func(s sums, at int64) int { return cmp.Compare(s.at, at) })
	if i == 0 {
		return sums{}
	}
	return t[i-1]
}

func (c counterCheck) judge(b *limit.Budget, k key) (finding, error) {
	if err := b.Reserve(96 * len(k.ops)); err != nil {
		return finding{}, err
	}
	var begun, acknowledged tally
	var reads []int32
	total := math.Abs(float64(c.initial))
	for _, i := range k.ops {
		switch op := c.h.Op(int(i)); {
		case !informative(op):
		case op.IsRead():
			reads = append(reads, i)
		default:
			n, _ := op.Input().Int()
			if total += math.Abs(float64(n)); total > 1<<62 {
				return finding{}, &history.LineError{Line: op.Invoked().Line, Err: errors.New("the counter's adds sum to more than the limit of 2^62")}
			}
			call, ret := span(op)
			begun = append(begun, sums{call, max(n, 0), min(n, 0)})
			acknowledged = append(acknowledged, sums{ret, max(n, 0), min(n, 0)})
		}
	}
	begun.accumulate()
	acknowledged.accumulate()
	var found diagnoses
	for _, i := range reads {
		call, ret := span(c.h.Op(int(i)))
		certain, possible := acknowledged.before(call), begun.before(ret)
		low, high := c.initial+certain.up+possible.down, c.initial+certain.down+possible.up
		n, _ := c.h.Op(int(i)).Output().Int()
		// Losing an add and counting one twice are different defects.
		variety := "too low"
		if n > high {
			variety = "too high"
		}
		if (n < low || n > high) && !found.has(outOfBounds, variety) {
			d := c.diagnose(outOfBounds, "@ lies outside what the adds allow", i)
			d.why, d.variety = fmt.Sprintf("%s, %d to %d (%s)", d.why, low, high, variety), variety
			found = append(found, d)
		}
	}
	if len(found) > 0 {
		return c.refute(found), nil
	}
	return finding{verdict: judgement.Valid}, nil
}

const outOfBounds = "count out of bounds"
