package checker

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/trace"
)

func began(op history.Op) int64 { return op.Invoked().Index }

// ended returns the index by which op had taken effect, if that is known.
func ended(op history.Op) int64 {
	if done, ok := op.Completed(); ok && op.Outcome() == history.OK {
		return done.Index
	}
	return math.MaxInt64
}

// when returns the time of op's last event.
func when(op history.Op) time.Duration {
	done, _ := op.Completed()
	return time.Duration(max(op.Invoked().Time, done.Time))
}

// at says where and when op happened.
func at(op history.Op) string { return fmt.Sprintf("on %s at %s", op.Node(), trace.Seconds(when(op))) }

func brief(v history.Value) string { return judgement.Brief(plainText(v), 30) }

// plainText returns a value as the store held it.
func plainText(v history.Value) string {
	if text, ok := v.Text(); ok {
		return text
	}
	return v.String()
}

// finding spans the operations, the first of which is the one to look at.
func finding(text string, ops ...history.Op) Finding {
	f := Finding{From: math.MaxInt64, Text: text}
	for _, op := range ops {
		f.From, f.To = min(f.From, time.Duration(op.Invoked().Time)), max(f.To, when(op))
		if !slices.Contains(f.Nodes, op.Node()) {
			f.Nodes = append(f.Nodes, op.Node())
		}
	}
	return f
}

// earliestFirst puts findings in the order in which they were complete.
func earliestFirst(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.To, b.To) })
	return findings
}
