package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/rift-harness/rift/checker/history"
)

// Lock judges the lock workload, by the order of events and never by their times.
const Lock Name = "lock"

type lock struct{ everyRun }

func init() {
	Define(Kind{Name: Lock, Family: Consistency, Order: 20, PerWorkload: true, Live: true,
		About: "No two clients hold a lock at once, and no update under it is lost."}, lock{})
}

func (lock) Missing(Setup) string { return "" }

// A hold is one grant of a lock, and what its holder did with it.
type hold struct {
	acquire     history.Op
	read, write *history.Op
	updated     bool // the write was acknowledged, or somebody read it
}

func (h *hold) String() string {
	return fmt.Sprintf("holder %s (granted %s)", brief(h.acquire.Input()), at(h.acquire))
}

// A datum is a value under a key.
type datum struct{ key, value history.Value }

// Judge checks updates made under locks. An "acquire" is invoked with the name
// of a new holder, and completes with its fencing token, or 0 for none. The
// same process then reads the register of that key, and later the holder's name
// is written to it.
//
// A lease may run out at any time, so a second grant is no fault by itself. The
// fault is that the first holder can still write.
func (c lock) Judge(ctx context.Context, a *Run) (Result, error) { return JudgeInParts(ctx, a, c) }

func (lock) Begin(a *Run, _ int) (Tally, error) { return &lockTally{run: a}, nil }

type lockTally struct {
	run                                 *Run
	violations                          []Finding
	grants, updates, refused, handovers int
}

func (t *lockTally) Add(_ context.Context, a *Run) error {
	locks, unexplained := gatherHolds(a.History)
	t.violations = append(t.violations, unexplained...)
	for _, holds := range locks {
		t.violations = append(t.violations, slices.Concat(twoHolders(holds), lostUpdates(holds), fallingTokens(holds))...)
		made := 0
		for _, h := range holds {
			if h.updated {
				made++
			} else if h.write != nil && h.write.Outcome() == history.Fail {
				t.refused++
			}
		}
		t.grants, t.updates, t.handovers = t.grants+len(holds), t.updates+made, t.handovers+max(0, made-1)
	}
	return nil
}

func (t *lockTally) Result() Result {
	var doubts []Finding
	if t.handovers == 0 {
		doubts = append(doubts, Finding{Text: "no lock passed from one holder that made an update to another"})
	}
	doubts = append(doubts, seldomGranted(t.run.History, t.grants)...)
	return Conclude(earliestFirst(t.violations), doubts, fmt.Sprintf(
		"%d grants, %d updates made and %d refused: no two holders at once, and no update lost", t.grants, t.updates, t.refused))
}

// seldomGranted doubts a run whose few grants were not owed to long holds: clients
// were refused all the time, and most of that time nobody held a lock.
func seldomGranted(h *history.History, grants int) []Finding {
	if grants >= minOperations {
		return nil
	}
	tries, unheld, holders := 0, 0, 0
	for _, op := range h.All() {
		switch {
		case op.F() == "release":
			holders = max(0, holders-1)
		case op.F() != "acquire":
		case op.Outcome() == history.OK:
			holders++
		case holders == 0:
			tries, unheld = tries+1, unheld+1
		default:
			tries++
		}
	}
	if grants*minShare > tries || 10*unheld < 9*tries {
		return nil
	}
	return []Finding{{Text: fmt.Sprintf("a lock was all but never granted: %d times in %d tries, though it was seldom held", grants, grants+tries)}}
}

// gatherHolds returns each lock's holds, in the order in which their grants
// arrived, and the reads that no write explains.
func gatherHolds(h *history.History) (locks [][]*hold, unexplained []Finding) {
	place := map[history.Value]int{}         // in locks, by key
	byName := map[datum]*hold{}              // by key and holder
	justGranted := map[history.Value]*hold{} // by process
	writes := map[datum]history.Op{}
	var reads []history.Op
	for _, op := range h.All() {
		granted := justGranted[op.Process()]
		delete(justGranted, op.Process())
		name := datum{op.Key(), op.Input()}
		switch ok := op.Outcome() == history.OK; {
		case op.F() == "acquire" && ok:
			if _, known := place[op.Key()]; !known {
				place[op.Key()], locks = len(locks), append(locks, nil)
			}
			next := &hold{acquire: op}
			byName[name], justGranted[op.Process()] = next, next
			locks[place[op.Key()]] = append(locks[place[op.Key()]], next)
		case op.IsRead() && ok:
			reads = append(reads, op)
			if granted != nil && granted.acquire.Key() == op.Key() {
				granted.read = new(op)
			}
		case op.F() == "write":
			writes[name] = op
			if holder := byName[name]; holder != nil {
				holder.write, holder.updated = new(op), ok
			}
		}
	}
	for _, read := range reads {
		seen := datum{read.Key(), read.Output()}
		switch write, known := writes[seen]; {
		case seen.value.IsNull():
		case !known || write.Outcome() == history.Fail || began(write) > ended(read):
			unexplained = append(unexplained, finding(fmt.Sprintf("a read of key %v %s returned %s, which no write can have put there",
				read.Key(), at(read), brief(read.Output())), read))
		case byName[seen] != nil:
			byName[seen].updated = true
		}
	}
	for _, holds := range locks {
		slices.SortFunc(holds, func(a, b *hold) int { return cmp.Compare(ended(a.acquire), ended(b.acquire)) })
	}
	return locks, unexplained
}

// twoHolders finds updates that began after the lock had gone to someone else.
func twoHolders(holds []*hold) (found []Finding) {
	for i, first := range holds {
		if !first.updated {
			continue
		}
		for _, second := range holds[i+1:] {
			if ended(second.acquire) > began(*first.write) {
				break
			}
			// Of two grants that overlap, either may be the earlier. But if both
			// holders write after both grants, one does so without the lock.
			if began(second.acquire) > ended(first.acquire) || second.updated {
				found = append(found, finding(fmt.Sprintf("two holders of lock %v at once: %v still wrote %s, after the lock had gone to %v",
					first.acquire.Key(), first, at(*first.write), second), *first.write, first.acquire, second.acquire))
				break
			}
		}
	}
	return found
}

// lostUpdates finds updates that build on the same value: one undid the other.
func lostUpdates(holds []*hold) (found []Finding) {
	builtOn := map[history.Value]*hold{}
	for _, h := range holds {
		if !h.updated || h.read == nil {
			continue
		}
		if other := builtOn[h.read.Output()]; other != nil {
			found = append(found, finding(fmt.Sprintf("an update was lost under lock %v: %v and %v both read %s, and both wrote",
				h.acquire.Key(), other, h, brief(h.read.Output())), *other.write, *h.write, *other.read))
		}
		builtOn[h.read.Output()] = h
	}
	return found
}

// fallingTokens finds grants whose token is not above those of all earlier ones.
func fallingTokens(holds []*hold) (found []Finding) {
	token := func(h *hold) int64 {
		n, _ := h.acquire.Output().Int()
		return n
	}
	highest := make([]*hold, len(holds)) // among holds[:i+1]
	for i, h := range holds {
		if highest[i] = h; i > 0 && token(highest[i-1]) > token(h) {
			highest[i] = highest[i-1]
		}
		earlier := sort.Search(i, func(j int) bool { return ended(holds[j].acquire) > began(h.acquire) })
		if earlier == 0 || token(h) == 0 {
			continue
		}
		if top := highest[earlier-1]; token(top) >= token(h) {
			found = append(found, finding(fmt.Sprintf("the fencing token of lock %v did not rise: %v got %d after %v got %d",
				h.acquire.Key(), h, token(h), top, token(top)), h.acquire, top.acquire))
		}
	}
	return found
}
