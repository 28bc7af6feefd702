package consistency

import (
	"context"
	"fmt"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
)

// A Tally checks a history a part at a time. Each model applies to every key on
// its own, so if no key is in two parts, the verdict is that of the whole.
type Tally struct {
	options   Options
	began     time.Time
	partsLeft int

	ops, keys           int
	succeeded, observed bool
	unsorted            string // why some part was not checked at all
	undecided           []Undecided
	undecidedKeys       int
	anomalies
}

// NewTally starts the check of a history that has so many parts.
func NewTally(opts Options, parts int) (*Tally, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	return &Tally{options: opts.withDefaults(), began: time.Now(), partsLeft: parts, anomalies: anomalies{kinds: map[string]bool{}}}, nil
}

// newCheck leaves half of the time that remains to the later parts, so that a
// hopeless key cannot hide a violation in one of them.
func (t *Tally) newCheck(ctx context.Context, h *history.History) *check {
	c := &check{Options: t.options, tally: t, ctx: ctx, h: h, began: time.Now()}
	if t.ops, t.partsLeft, c.share = t.ops+h.Len(), t.partsLeft-1, c.Timeout-c.began.Sub(t.began); t.partsLeft > 0 {
		c.share /= 2
	}
	return c
}

// AddValid takes the place of Add for a part that another tally has found valid.
func (t *Tally) AddValid(ops, keys int) {
	t.ops, t.keys, t.partsLeft, t.succeeded, t.observed = t.ops+ops, t.keys+keys, t.partsLeft-1, true, true
}

// claim is what a pass says of the operations.
func (t *Tally) claim() string {
	switch t.options.Model {
	case Set:
		return "lose no element and invent none"
	case Counter:
		return "keep the counter within its bounds"
	}
	return "are linearizable"
}

// Result returns the verdict on the parts so far.
func (t *Tally) Result() Result {
	r := Result{Verdict: judgement.Unknown, Ops: t.ops, Keys: t.keys, Undecided: t.undecided}
	switch n := t.undecidedKeys; {
	case len(t.violations) > 0:
		r.Verdict, r.Summary, r.Counterexample, r.Others = judgement.Invalid, t.violations[0].Summary, t.violations[0].Counterexample, t.violations[1:]
		if t.unsorted != "" {
			r.Undecided = append([]Undecided{{Reason: t.unsorted}}, r.Undecided...)
		}
	case t.unsorted != "":
		r.Summary = t.unsorted
	case r.Ops == 0:
		r.Summary = "the history has no operations"
	case !t.succeeded:
		r.Summary = "no operation succeeded, so the history proves nothing"
	case n == 0 && !t.observed:
		r.Summary = "nothing was read back, so the history proves nothing"
	case n > 0:
		r.Summary = r.Undecided[0].Reason + onKey(r.Undecided[0].Key)
		if n > 1 {
			r.Summary += fmt.Sprintf("; %d of %d keys have no verdict", n, r.Keys)
		}
	case r.Keys > 1:
		r.Verdict, r.Summary = judgement.Valid, fmt.Sprintf("%d operations on %d keys %s", r.Ops, r.Keys, t.claim())
	default:
		r.Verdict, r.Summary = judgement.Valid, fmt.Sprintf("%d operations %s", r.Ops, t.claim())
	}
	return r
}
