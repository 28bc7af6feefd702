package checker

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/isolation"
)

// A Divisible check can judge a long run a few keys at a time, and so in little
// memory. Its Judge method is then just a call of [JudgeInParts].
type Divisible interface {
	Check
	// Divides reports whether that gives the verdict of the whole on such a run.
	Divides(Setup) bool
	// Begin starts on a run that has so many parts. The run's history may be an outline.
	Begin(whole *Run, parts int) (Tally, error)
}

// A Tally is a [Divisible] check under way.
type Tally interface {
	// Add takes the run with only the operations on some keys, and with no outages
	// or elections. To hold on to one of its operations or values is to hold the whole part.
	Add(ctx context.Context, part *Run) error
	Result() Result
}

// Parts are the operations of a long run, with their values.
type Parts struct {
	History *history.Archive
	Copies  *history.Archive // may be nil
	// Forecast, if set, was made for the run's checks while History was being read.
	Forecast *Forecast
}

// Sliced reports whether a long run is divided by time and not by key, as
// [history.Shelving] says. A bank's accounts are never replaced, but each of its
// reads can be judged alone, and the transfers matter only by their sums.
func (s Setup) Sliced() bool { return s.Workload.Transactions == isolation.Bank }

// NeedsWhole reports whether a check must have all of a run's history in memory at once.
func (k Kind) NeedsWhole(s Setup) bool {
	d, divisible := k.defaults.(Divisible)
	return !k.TimesOnly && (!divisible || !d.Divides(s))
}

// JudgeInParts gives the verdict of one check.
func JudgeInParts(ctx context.Context, a *Run, c Divisible) (Result, error) {
	results, err := a.tally(ctx, []Divisible{c})
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// Judge gives the verdicts of the named checks. It reads each part of a long run only once.
func (a *Run) Judge(ctx context.Context, names []Name, check func(Kind) Check) (map[Name]Result, error) {
	results := map[Name]Result{}
	var divided []Name
	var checks []Divisible
	for _, name := range names {
		c := check(name.Kind())
		if d, ok := c.(Divisible); ok && a.Parts != nil {
			divided, checks = append(divided, name), append(checks, d)
			continue
		}
		result, err := c.Judge(ctx, a)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		results[name] = result
	}
	together, err := a.tally(ctx, checks)
	for i, result := range together {
		results[divided[i]] = result
	}
	if err != nil {
		return nil, err
	}
	return results, a.doubtMildFaults(ctx, results, check)
}

func (a *Run) tally(ctx context.Context, checks []Divisible) (results []Result, err error) {
	if len(checks) == 0 {
		return nil, nil
	}
	count, parts := a.parts()
	tallies := make([]Tally, len(checks))
	for i, c := range checks {
		if tallies[i], err = c.Begin(a, count); err != nil {
			return nil, err
		}
	}
	for part, err := range parts {
		for i := 0; i < len(tallies) && err == nil; i++ {
			if part.passed != nil {
				tallies[i].(forecastTally).addPassed(part.passed, part)
			} else {
				err = tallies[i].Add(ctx, part)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	for _, t := range tallies {
		results = append(results, t.Result())
	}
	return results, nil
}

// parts yields the run a few keys at a time. The next part is made ready while one is judged.
func (a *Run) parts() (count int, parts iter.Seq2[*Run, error]) {
	if a.Parts == nil {
		return 1, func(yield func(*Run, error) bool) { yield(a, nil) }
	}
	var others []*history.Archive
	if a.Parts.Copies != nil {
		others = append(others, a.Parts.Copies)
	}
	selections := a.Parts.History.Divide(others...)
	type loaded struct {
		part *Run
		err  error
	}
	start := func(s history.Selection) <-chan loaded {
		done := make(chan loaded, 1)
		go func() {
			part, err := a.load(s)
			done <- loaded{part, err}
		}()
		return done
	}
	return len(selections), func(yield func(*Run, error) bool) {
		var coming []<-chan loaded
		for i := range selections {
			// A part with a mark is as a rule small, and loading it is nearly all the work.
			for next := i + len(coming); next < len(selections) && (len(coming) < 2 || (len(coming) < 3 && selections[next].Mark != 0)); next++ {
				coming = append(coming, start(selections[next]))
			}
			this := <-coming[0]
			if coming = coming[1:]; !yield(this.part, this.err) {
				return
			}
		}
	}
}

// load gives only the final reads of a part whose forecast has come true.
func (a *Run) load(s history.Selection) (part *Run, err error) {
	if passed := a.Parts.Forecast.of(a, s.Mark); passed != nil {
		if part, err = a.read(s.SinceMark()); err == nil && passed.cameTrue(part) {
			part.passed = passed
		}
	}
	if part == nil || part.passed == nil {
		part, err = a.read(s)
	}
	if err == nil && a.Workload.Model != "" {
		part.finals()
	}
	return part, err
}

func (a *Run) read(s history.Selection) (part *Run, err error) {
	part = &Run{Timeline: a.Timeline, Options: a.Options}
	if part.History, err = a.Parts.History.Load(s); err == nil && a.Parts.Copies != nil {
		part.Copies, err = a.Parts.Copies.Load(s)
	}
	return part, err
}

// Err returns an error if some of what a long run keeps on disk could not be read
// back, which makes all that was concluded from it void.
func (a *Run) Err() error {
	errs := []error{a.writes.err()}
	for _, g := range a.byGroup {
		errs = append(errs, g.writes.err())
	}
	if a.Parts != nil {
		errs = append(errs, a.Parts.History.Err())
	}
	return cmp.Or(errs...)
}

// everyRun is for the checks that divide whatever the run.
type everyRun struct{}

func (everyRun) Divides(Setup) bool { return true }
