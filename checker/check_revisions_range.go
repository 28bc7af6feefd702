package checker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/rift-harness/rift/checker/history"
)

// A sighting is a change, and the first operation that showed it.
type sighting struct {
	update
	in history.Op
}

// A rangeLog is all that clients were told of one range's changes. It may lack those
// of writes that timed out, so it is only ever used to show that a change did happen.
type rangeLog struct {
	*revisionsTally
	puts       map[history.Value]rangeOp // by value
	maybePut   map[history.Value]bool    // the keys of writes that timed out
	revisionOf map[history.Value]sighting
	byRevision map[int64]sighting
	inOrder    []sighting
	byKey      map[history.Value][]sighting // in order
	keys       []history.Value

	// unanswered has what each delete that timed out knew, by key. Each of those
	// can account for one of vanished: a key that went with no acknowledged delete.
	unanswered map[history.Value][]int64
	vanished   map[update]sighting // by the delete, or else by the put that went; it has the revision by which
}

func (t *revisionsTally) judgeRange(ops []history.Op) error {
	l := rangeLog{
		revisionsTally: t, puts: map[history.Value]rangeOp{}, revisionOf: map[history.Value]sighting{}, byRevision: map[int64]sighting{},
		maybePut: map[history.Value]bool{},
		byKey:    map[history.Value][]sighting{}, unanswered: map[history.Value][]int64{}, vanished: map[update]sighting{},
	}
	var answered []rangeOp
	for _, op := range ops {
		r, err := parseRangeOp(op)
		if err != nil {
			return err
		}
		switch {
		case op.F() == "write":
			l.puts[r.value], l.maybePut[r.key] = r, l.maybePut[r.key] || op.Outcome() == history.Info
		case op.F() == "delete" && op.Outcome() == history.Info:
			l.unanswered[r.key] = append(l.unanswered[r.key], r.known)
		case op.F() == "watch":
			t.watches++
		}
		if op.Outcome() == history.OK {
			answered = append(answered, r)
		}
	}
	l.learn(answered)
	for _, r := range answered {
		switch r.F() {
		case "watch":
			l.judgeDelivery(r)
		case "read":
			l.judgeRead(r)
		default:
			l.judgeWrite(r)
		}
	}
	l.accountForVanished()
	l.judgeEnd(answered)
	return nil
}

// learn fills the log, and takes acknowledgements first.
func (l *rangeLog) learn(answered []rangeOp) {
	for _, r := range answered {
		if r.changed {
			l.changes++
			l.place(sighting{r.update, r.Op})
		}
	}
	for _, r := range answered {
		for _, u := range r.updates {
			if s := (sighting{u, r.Op}); !u.key.IsNull() && l.plausible(s) && l.place(s) && u.value.IsNull() {
				l.vanished[u] = s
			}
		}
	}
	for _, revision := range slices.Sorted(maps.Keys(l.byRevision)) {
		s := l.byRevision[revision]
		if l.byKey[s.key] == nil {
			l.keys = append(l.keys, s.key)
		}
		l.inOrder, l.byKey[s.key] = append(l.inOrder, s), append(l.byKey[s.key], s)
	}
}

// plausible reports whether some write can have made a put that was seen.
func (l *rangeLog) plausible(s sighting) bool {
	switch put, sent := l.puts[s.value]; {
	case s.value.IsNull() && s.in.F() == "watch":
	case !sent || put.key != s.key || put.Outcome() == history.Fail || began(put.Op) > ended(s.in):
		l.blame(unwrittenChange, fmt.Sprintf("showed %v, which no write can have made", s), s.in)
		return false
	case put.Outcome() == history.Info && s.revision <= put.known && l.revisionOf[s.value].update != s.update:
		l.blame(fallenRevision, fmt.Sprintf("showed %v, though revision %d was known before that write began", s, put.known), s.in, put.Op)
	}
	return true
}

// place reports whether the change is new to the log, and fits.
func (l *rangeLog) place(s sighting) bool {
	other, taken := l.byRevision[s.revision]
	if !taken {
		other, taken = l.revisionOf[s.value]
	}
	if taken {
		if other.update != s.update {
			l.blame(twoOrders, fmt.Sprintf("showed %v, but a %s %s showed %v", s, other.in.F(), at(other.in), other), s.in, other.in)
		}
		return false
	}
	if l.byRevision[s.revision] = s; !s.value.IsNull() {
		l.revisionOf[s.value] = s
	}
	return true
}

// upTo counts the changes at or below a revision.
func upTo(changes []sighting, revision int64) int {
	return sort.Search(len(changes), func(i int) bool { return changes[i].revision > revision })
}

// latest returns the last change of a key that is known at a revision, or the zero sighting.
func (l *rangeLog) latest(key history.Value, revision int64) sighting {
	if n := upTo(l.byKey[key], revision); n > 0 {
		return l.byKey[key][n-1]
	}
	return sighting{}
}

func (l *rangeLog) judgeWrite(r rangeOp) {
	if r.revision < r.known || (r.changed && r.revision == r.known) {
		l.blame(fallenRevision, fmt.Sprintf("got revision %d, though revision %d was known before it began", r.revision, r.known), r.Op)
	}
	if !r.changed {
		l.absent(r.key, r)
	} else if r.value.IsNull() && l.latest(r.key, r.revision-1).value.IsNull() && !l.maybePut[r.key] {
		l.blame(unwrittenChange, fmt.Sprintf("removed %s at revision %d, where no write can have put it", brief(r.key), r.revision), r.Op)
	}
}

// judgeEnd holds a store whose reads may be stale to having kept its changes: some final
// read must have caught up.
func (l *rangeLog) judgeEnd(answered []rangeOp) {
	finals := slices.DeleteFunc(slices.Clone(answered), func(r rangeOp) bool { return !r.Final() })
	if !l.staleReads || len(finals) == 0 || len(l.inOrder) == 0 {
		return
	}
	newest, last := slices.MaxFunc(finals, func(a, b rangeOp) int { return cmp.Compare(a.revision, b.revision) }), l.inOrder[len(l.inOrder)-1]
	if newest.revision < last.revision {
		l.blame(fallenRevision, fmt.Sprintf("was answered at revision %d, and no final read got as far as %v", newest.revision, last), newest.Op, last.in)
	}
}

func (l *rangeLog) judgeRead(r rangeOp) {
	if l.reads++; r.Final() {
		l.finalReads++
	}
	if r.revision < r.known && !l.staleReads {
		l.blame(staleRevision, fmt.Sprintf("was answered at revision %d, though revision %d was known before it began", r.revision, r.known), r.Op)
	}
	held := make(map[history.Value]bool, len(r.updates))
	for _, u := range r.updates {
		if u.key.IsNull() || held[u.key] || u.revision > r.revision {
			l.blame(wrongRange, fmt.Sprintf("at revision %d had no place for %v", r.revision, u), r.Op)
		} else if last := l.latest(u.key, r.revision); last.revision > u.revision {
			l.blame(wrongRange, fmt.Sprintf("at revision %d showed %v, in spite of %v", r.revision, u, last), r.Op, last.in)
		}
		held[u.key] = true
	}
	for _, key := range l.keys {
		if !held[key] {
			l.absent(key, r)
		}
	}
}

// absent takes in that an operation did not find a key.
func (l *rangeLog) absent(key history.Value, r rangeOp) {
	last := l.latest(key, r.revision)
	if before, noted := l.vanished[last.update]; !last.value.IsNull() && (!noted || r.revision < before.revision) {
		l.vanished[last.update] = sighting{update{revision: r.revision, key: key}, r.Op}
	}
}

// accountForVanished gives each key that went, in order, the oldest delete that is left.
func (l *rangeLog) accountForVanished() {
	for _, known := range l.unanswered {
		slices.Sort(known)
	}
	for _, u := range slices.SortedFunc(maps.Keys(l.vanished), func(a, b update) int {
		return cmp.Or(cmp.Compare(l.vanished[a].revision, l.vanished[b].revision), cmp.Compare(a.revision, b.revision))
	}) {
		switch s, left := l.vanished[u], l.unanswered[u.key]; {
		case len(left) > 0 && left[0] < s.revision && (u.value.IsNull() || u.revision < s.revision):
			l.unanswered[u.key] = left[1:]
		case u.value.IsNull():
			l.blame(unwrittenChange, fmt.Sprintf("showed %v, which no delete can have made", u), s.in)
		default:
			l.blame(wrongRange, fmt.Sprintf("at revision %d did not find %v, which no delete can have removed", s.revision, u), s.in, l.byRevision[u.revision].in)
		}
	}
}

// judgeDelivery holds a watcher's changes against the log, from where it stood. It
// blames a delivery once, since what follows a wrong turn tells nothing new.
func (l *rangeLog) judgeDelivery(r rangeOp) {
	after := r.known
	for _, u := range r.updates {
		notice, through := u.key.IsNull(), u.revision
		if notice {
			l.notices++
		} else {
			l.delivered, through = l.delivered+1, through-1
		}
		next := l.inOrder[upTo(l.inOrder, after):]
		switch missed := len(next) > 0 && next[0].revision <= through; {
		case missed && notice:
			l.blame(earlyProgress, fmt.Sprintf("was told that it had all up to revision %d, and had yet to get %v", through, next[0]), r.Op, next[0].in)
		case missed:
			anomaly := missedPut
			if next[0].value.IsNull() {
				anomaly = missedDelete
			}
			l.blame(anomaly, fmt.Sprintf("went from revision %d to %d, past %v", after, u.revision, next[0]), r.Op, next[0].in)
		case notice:
			continue
		case u.revision <= after:
			l.blame(rewoundWatch, fmt.Sprintf("was past revision %d, and was sent %v", after, u), r.Op)
		default:
			after = u.revision
			continue
		}
		return
	}
}
