package checker

import (
	"fmt"

	"github.com/rift-harness/rift/checker/history"
)

// An update is a put or a delete at its revision, or with a null key a notice of progress.
type update struct {
	revision   int64
	key, value history.Value // a delete's value is null
}

func (u update) String() string {
	if u.value.IsNull() {
		return fmt.Sprintf("the delete of %s at revision %d", brief(u.key), u.revision)
	}
	return fmt.Sprintf("%s = %s at revision %d", brief(u.key), brief(u.value), u.revision)
}

// A rangeOp is an operation of the revisions workload:
//
//	f       input              output
//	write   [known key value]  revision
//	delete  [known key]        [revision deleted]
//	read    known              [revision update...]
//	watch   after              [update-or-notice...]
//
// known is the highest revision that any client had been told before, and after is
// where the watcher stood. An update is [key revision value], and a notice a revision.
type rangeOp struct {
	history.Op
	known   int64 // or a watch's after
	update        // of a write or delete; a read has only the revision
	changed bool  // it is a write or delete that is known to have changed its key
	updates []update
}

func parseRangeOp(op history.Op) (rangeOp, error) {
	r, wellFormed := rangeOp{Op: op}, true
	list := func(v history.Value, least int) []history.Value {
		items, ok := v.Elements()
		if !ok || len(items) < least {
			wellFormed = false
			return []history.Value{v, v, v}
		}
		return items
	}
	number := func(v history.Value) int64 {
		n, ok := v.Int()
		wellFormed = wellFormed && ok
		return n
	}
	var items []history.Value
	switch done := op.Outcome() == history.OK; op.F() {
	case "write":
		in := list(op.Input(), 3)
		if r.known, r.key, r.value = number(in[0]), in[1], in[2]; done {
			r.revision, r.changed = number(op.Output()), true
		}
	case "delete":
		in := list(op.Input(), 2)
		if r.known, r.key = number(in[0]), in[1]; done {
			out := list(op.Output(), 2)
			r.revision, r.changed = number(out[0]), number(out[1]) > 0
		}
	case "read":
		if r.known = number(op.Input()); done {
			out := list(op.Output(), 1)
			r.revision, items = number(out[0]), out[1:]
		}
	case "watch":
		if r.known = number(op.Input()); done {
			items = list(op.Output(), 0)
		}
	default:
		wellFormed = false
	}
	for _, item := range items {
		if revision, notice := item.Int(); notice {
			r.updates = append(r.updates, update{revision: revision})
		} else if u := list(item, 3); u[2].IsNull() {
			r.updates = append(r.updates, update{revision: number(u[1]), key: u[0]})
		} else {
			r.updates = append(r.updates, update{number(u[1]), u[0], u[2]})
		}
	}
	if !wellFormed {
		return r, fmt.Errorf("the operation on line %d of the history is not one of the revisions workload", op.Invoked().Line)
	}
	return r, nil
}
