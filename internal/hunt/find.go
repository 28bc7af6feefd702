package hunt

import (
	"context"
	"time"

	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/shrink"
)

// A find is an anomaly that is being confirmed and shrunk.
type find struct {
	campaign.Anomaly
	spent     time.Duration // on its runs
	replays   int
	confirmed bool
	faults    int // of the smallest scenario that showed it
}

// replays is how often a run is repeated whole before its find is left as it is.
const replays = 4

// enoughRepeats ends a shrink that only goes on failing with as many faults. To
// measure its rate any better would take time from the search.
const enoughRepeats = 4

// pursue replays a find until it comes again, and then shrinks it. Its runs go into
// the journal like any other, and the summary takes the smallest that failed, so
// nothing is lost when the budget ends in the middle.
func (s *session) pursue(ctx context.Context, f *find, v *scenario.Variant, left time.Duration) {
	ask := func(ctx context.Context, purpose campaign.Purpose, v *scenario.Variant) (o shrink.Outcome, err error) {
		answer := make(chan campaign.Entry, 1)
		select {
		case s.asked <- &trial{variant: v, purpose: purpose, find: f, answer: answer}:
		case <-ctx.Done():
		}
		select {
		case e := <-answer:
			sign, failed := e.Trial.Shows(f.Anomaly)
			return shrink.Outcome{Failed: failed, At: sign.At}, nil
		case <-ctx.Done():
			return o, ctx.Err()
		}
	}
	for range replays {
		o, err := ask(ctx, campaign.Replay, v)
		if err != nil {
			return
		} else if !o.Failed {
			continue
		}
		ctx, enough := context.WithCancel(ctx)
		defer enough()
		smallest, repeats := len(v.Faults), 0
		// Its result is in the journal, and it has no error but that time or luck ran out.
		_, _ = shrink.Search{Variant: v, At: o.At, Width: 1, Budget: left * 3 / 2,
			Oracle: func(ctx context.Context, runs []*scenario.Variant) ([]shrink.Outcome, error) {
				if f.After != "" && len(runs[0].Faults) == 0 { // The anomaly is named for a fault, and cannot show without it.
					return []shrink.Outcome{{}}, nil
				}
				o, err := ask(ctx, campaign.Shrink, runs[0])
				if faults := len(runs[0].Faults); o.Failed && faults == 0 {
					enough()
				} else if o.Failed && faults < smallest {
					smallest, repeats = faults, 0
				} else if o.Failed {
					if repeats++; repeats == enoughRepeats {
						enough()
					}
				}
				return []shrink.Outcome{o}, err
			}}.Run(ctx)
		return
	}
}
