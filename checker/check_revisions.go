package checker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// Revisions judges the revisions workload. The store itself says where each change
// stands, so there is no order to search for, and a write that timed out explains
// nothing but a change at a revision of its own.
const Revisions Name = "revisions"

type revisions struct{ everyRun }

func init() {
	Define(Kind{Name: Revisions, Family: Consistency, Order: 35, PerWorkload: true, Live: true,
		About: "Revisions never fall, and every read and watcher agrees with the order that they give."}, revisions{})
}

func (revisions) Missing(Setup) string { return "" }

// A revisionAnomaly starts the text of each finding, so that like can be grouped with like.
type revisionAnomaly string

const (
	fallenRevision  revisionAnomaly = "fallen revision"
	staleRevision   revisionAnomaly = "stale read"
	twoOrders       revisionAnomaly = "conflicting revisions"
	unwrittenChange revisionAnomaly = "unwritten change"
	wrongRange      revisionAnomaly = "wrong read"
	rewoundWatch    revisionAnomaly = "rewound watch"
	missedPut       revisionAnomaly = "missed put"
	missedDelete    revisionAnomaly = "missed delete"
	earlyProgress   revisionAnomaly = "early progress"
)

// findingsEach keeps one common anomaly from crowding out the others.
const findingsEach = 10

func (c revisions) Judge(ctx context.Context, a *Run) (Result, error) { return JudgeInParts(ctx, a, c) }

func (revisions) Begin(a *Run, _ int) (Tally, error) {
	return &revisionsTally{staleReads: a.Eventual && !slices.Contains(a.Asked, Revisions), found: map[revisionAnomaly][]Finding{}}, nil
}

type revisionsTally struct {
	staleReads bool // are allowed
	found      map[revisionAnomaly][]Finding
	violations int

	changes, reads, finalReads  int
	watches, delivered, notices int
}

func (t *revisionsTally) Add(ctx context.Context, a *Run) error {
	byRange := map[history.Value][]history.Op{}
	var ranges []history.Value
	for _, op := range a.History.All() {
		if byRange[op.Key()] == nil {
			ranges = append(ranges, op.Key())
		}
		byRange[op.Key()] = append(byRange[op.Key()], op)
	}
	for _, key := range ranges {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.judgeRange(byRange[key]); err != nil {
			return err
		}
	}
	return nil
}

// blame records a violation. The first operation is the one at fault.
func (t *revisionsTally) blame(anomaly revisionAnomaly, what string, ops ...history.Op) {
	op := ops[0]
	f := finding(fmt.Sprintf("%s: a %s of range %v %s %s", anomaly, op.F(), op.Key(), at(op), what), ops...)
	kept := earliestFirst(append(t.found[anomaly], f))
	t.found[anomaly], t.violations = kept[:min(len(kept), findingsEach)], t.violations+1
}

func (t *revisionsTally) Result() Result {
	var firsts, others, doubts []Finding
	for _, anomaly := range slices.Sorted(maps.Keys(t.found)) {
		firsts, others = append(firsts, t.found[anomaly][0]), append(others, t.found[anomaly][1:]...)
	}
	switch {
	case t.changes == 0:
		doubts = []Finding{{Text: "no change was acknowledged"}}
	case t.finalReads == 0:
		doubts = []Finding{{Text: "no final read succeeded"}}
	case t.watches > 0 && t.delivered == 0:
		doubts = []Finding{{Text: "no watcher saw any change"}}
	}
	allWell := fmt.Sprintf("%s agree with the revisions of %s", trace.Count(t.reads, "read"), trace.Count(t.changes, "change"))
	if t.watches > 0 {
		allWell += fmt.Sprintf(", as do %s and %s of progress that watchers got", trace.Count(t.delivered, "change"), trace.Count(t.notices, "notice"))
	}
	result := Conclude(append(earliestFirst(firsts), earliestFirst(others)...), doubts, allWell)
	if t.violations > 1 {
		result.Summary = fmt.Sprintf("%s (and %d more)", firsts[0].Text, t.violations-1)
		for _, f := range firsts[1:] {
			anomaly, _, _ := strings.Cut(f.Text, ":")
			result.Summary += "; also " + anomaly
		}
	}
	return result
}
