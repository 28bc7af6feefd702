package consistency

import (
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// setCheck checks membership. No read may hold an element twice, or one that
// nothing can have added by its end. The final reads must hold every element
// that was acknowledged, or that any read had seen, before they began. Other
// reads may be stale, as in Jepsen.
type setCheck struct{ *check }

// A member is what the history says of one element. Operations are positions
// in the history.
type member struct {
	value history.Value
	add   int32 // the first, or the first that did not fail if there is one
	// proof is the acknowledged add or the read that first showed the element
	// to be in the set, and since is when that operation ended.
	proof    int32
	since    int64
	lastRead int32 // the latest to hold it, of the reads looked at so far
	kept     bool  // some final read holds it
}

// members holds the elements in the order of their adds.
type members struct {
	all     []*member
	byValue map[history.ID]*member
}

func (s setCheck) prove(m *member, by int32) {
	if _, end := span(s.h.Op(int(by))); end < m.since {
		m.proof, m.since = by, end
	}
}

func (s setCheck) judge(b *limit.Budget, k key) (finding, error) {
	if err := b.Reserve(96 * len(k.ops)); err != nil {
		return finding{}, err
	}
	set := members{byValue: map[history.ID]*member{}}
	var reads []int32
	for _, i := range k.ops {
		op := s.h.Op(int(i))
		if op.IsRead() {
			reads = append(reads, i)
			continue
		}
		m := set.byValue[op.Input().ID()]
		if m == nil {
			m = &member{value: op.Input(), add: i, since: model.Never, lastRead: -1}
			set.byValue[op.Input().ID()], set.all = m, append(set.all, m)
		} else if s.h.Op(int(m.add)).Outcome() == history.Fail {
			m.add = i
		}
		if succeeded(op) {
			s.prove(m, i)
		}
	}
	var found diagnoses
	for _, read := range reads {
		found = s.examine(found, read, set)
	}
	finals := s.finalReads(reads)
	for _, read := range finals {
		if d, lost := s.lost(read, set); lost {
			found = append(found, d)
			break
		}
	}
	switch unread := slices.IndexFunc(set.all, func(m *member) bool { return m.since != model.Never && !m.kept }); {
	case len(found) > 0:
		return s.refute(found), nil
	case len(finals) == 0:
		return finding{verdict: judgement.Unknown, reason: "no final read of the set succeeded"}, nil
	case unread >= 0:
		return finding{verdict: judgement.Unknown, reason: "no final read follows " + mention(s.h.Op(int(set.all[unread].proof)))}, nil
	}
	return finding{verdict: judgement.Valid}, nil
}

// examine notes which elements a read has seen, and adds to found what the read
// cannot hold.
func (s setCheck) examine(found diagnoses, read int32, set members) diagnoses {
	elements, _ := s.h.Op(int(read)).Output().Elements()
	_, end := span(s.h.Op(int(read)))
	for _, element := range elements {
		blame := func(anomaly, format string, about ...int32) {
			if !found.has(anomaly, "") {
				d := s.diagnose(anomaly, format, about...)
				if len(about) == 1 { // No add is mentioned that would name the element.
					d.why += ": " + brief(element.String())
				}
				found = append(found, d)
			}
		}
		switch m := set.byValue[element.ID()]; {
		case m == nil:
			blame(neverWritten, "@ holds an element that no operation added", read)
		case s.h.Op(int(m.add)).Outcome() == history.Fail:
			blame("failed write seen", "@ holds the element of @, which failed", read, m.add)
		case s.h.Op(int(m.add)).Invoked().Index > end:
			blame("read from the future", "@ holds the element of @, which began later", read, m.add)
		case m.lastRead == read:
			blame(duplicate, "@ holds an element twice", read)
		default:
			m.lastRead = read
			s.prove(m, read)
		}
	}
	return found
}

// finalReads returns the successful reads among those marked final, or the
// last successful read if none is marked.
func (s setCheck) finalReads(reads []int32) []int32 {
	marked := slices.ContainsFunc(reads, func(i int32) bool { return s.h.Op(int(i)).Final() })
	reads = slices.DeleteFunc(reads, func(i int32) bool {
		op := s.h.Op(int(i))
		return op.Outcome() != history.OK || op.Final() != marked
	})
	if marked {
		return reads
	} else if s.h.CutOff != 0 {
		return nil // The file ends early, so its last read is not the test's last.
	}
	return reads[max(0, len(reads)-1):]
}

// lost looks for elements that were in the set before a final read began, and
// that it lacks.
func (s setCheck) lost(read int32, set members) (d diagnosis, lost bool) {
	elements, _ := s.h.Op(int(read)).Output().Elements()
	for _, element := range elements {
		if m := set.byValue[element.ID()]; m != nil {
			m.lastRead, m.kept = read, true
		}
	}
	began := s.h.Op(int(read)).Invoked().Index
	missing := slices.DeleteFunc(slices.Clone(set.all), func(m *member) bool { return m.lastRead == read || m.since > began })
	if len(missing) == 0 {
		return diagnosis{}, false
	}
	d = s.diagnose(lostWrite, "@ began after @ was over, yet lacks its element", read, missing[0].proof)
	if s.h.Op(int(missing[0].proof)).IsRead() {
		d.why += " " + brief(missing[0].value.String())
	}
	if len(missing) > 1 {
		d.why += fmt.Sprintf(", and %d more", len(missing)-1)
	}
	return d, true
}
