package history

import (
	"cmp"
	"errors"
	"fmt"
)

// Keys says whether a value that is a list of two is a [key value] tuple.
type Keys uint8

const (
	// DetectKeys goes by the history, and fails if that leaves any doubt.
	DetectKeys Keys = iota
	// TupleKeys takes every value as a [key value] tuple.
	TupleKeys
	// NoTuples takes every value whole. A "key" field still counts.
	NoTuples
)

const sayWhich = "say which with --keys tuple or --keys none"

// A layout finds out where a history keeps its keys, and takes values apart
// accordingly. Writing [1 2] proves nothing: it may set key 1 to 2, or the
// only register to a list. So values stay whole until an invocation settles
// the matter, and every later one must agree.
type layout struct {
	h           *History
	asked, keys Keys
	field       bool // keys are in a field of their own
	first       int  // the line of the first operation
	settledOn   int  // the line that settled keys
	firstPair   int  // the first line whose value could be a tuple
	proven      bool // some update's value could not be one
}

// hint says what an invocation's value shows about the layout.
func (l *layout) hint(r *record, value ID) Keys {
	t := l.h.values
	first, second, isPair := t.pair(value)
	_, _, firstIsPair := t.pair(first)
	_, _, secondIsPair := t.pair(second)
	switch {
	case !isPair, r.cas && !secondIsPair:
		return NoTuples
	case r.read && second == null, r.cas && first != null && !firstIsPair:
		return TupleKeys
	}
	return DetectKeys
}

func (l *layout) invocation(e *rawEvent, r *record) error {
	t, value := l.h.values, e.fields[fieldValue]
	hasKey := e.fields[fieldKey] != null && l.asked != TupleKeys
	if l.first == 0 && hasKey {
		l.field, l.proven, l.keys, l.settledOn = true, true, NoTuples, e.line
	}
	if l.first = cmp.Or(l.first, e.line); hasKey != l.field {
		return fmt.Errorf(`only one of this operation and that of line %d has a "key"`, l.first)
	}
	if l.asked == DetectKeys {
		if err := l.weigh(r, value); err != nil {
			return err
		}
	}
	if l.keys == DetectKeys {
		r.input = t.keep(value)
		return nil
	}
	r.key = t.keep(e.fields[fieldKey])
	return l.splitInput(r, value)
}

func (l *layout) weigh(r *record, value ID) error {
	hint := l.hint(r, value)
	if hint == NoTuples {
		l.proven = l.proven || !r.read
	} else if l.firstPair == 0 {
		l.firstPair = r.invoked.Line
	}
	switch {
	case hint == DetectKeys || hint == l.keys:
	case l.keys == DetectKeys:
		return l.settle(hint, r.invoked.Line)
	case l.keys == TupleKeys || r.read:
		return fmt.Errorf("value %s and the operation of line %d disagree on whether values are [key value] tuples; %s",
			l.h.values.show(value), l.settledOn, sayWhich)
	}
	return nil
}

// settle fixes the layout, and takes apart the values that were kept whole.
func (l *layout) settle(keys Keys, line int) error {
	l.keys, l.settledOn = keys, line
	for _, op := range l.h.All() {
		r := op.r
		if r.txn != 0 {
			continue
		}
		err := l.splitInput(r, r.input)
		if err == nil && r.outcome == OK {
			err = l.splitOutput(r, r.output)
		}
		if err != nil {
			return fmt.Errorf("in the operation of line %d: %w", r.invoked.Line, err)
		}
	}
	return nil
}

// untuple returns a value without its key, which it notes or compares.
func (l *layout) untuple(r *record, value ID, known bool) (ID, error) {
	t := l.h.values
	if l.keys != TupleKeys {
		return value, nil
	}
	key, rest, ok := t.pair(value)
	if !ok {
		return null, fmt.Errorf("value %s is not a [key value] tuple, as the others are", t.show(value))
	}
	if !known {
		r.key = t.keep(key)
	}
	return rest, l.sameKey(r, key)
}

func (l *layout) sameKey(r *record, key ID) error {
	if t := l.h.values; t.keep(key) != r.key {
		return fmt.Errorf("the completion has key %s, but its invocation on line %d has key %s",
			t.show(key), r.invoked.Line, t.show(r.key))
	}
	return nil
}

func (l *layout) splitInput(r *record, value ID) error {
	if r.read && value == null {
		return nil
	}
	t := l.h.values
	value, err := l.untuple(r, value, false)
	if err != nil {
		return err
	}
	if r.cas {
		old, next, ok := t.pair(value)
		if !ok {
			return fmt.Errorf("a compare-and-set needs [old new], not %s", t.show(value))
		}
		r.old, value = t.keep(old), next
	}
	r.input = t.keep(value)
	return nil
}

func (l *layout) completion(e *rawEvent, r *record) error {
	if key := e.fields[fieldKey]; l.field && key != null {
		if err := l.sameKey(r, key); err != nil {
			return err
		}
	}
	switch {
	case r.outcome != OK:
	case l.keys == DetectKeys:
		r.output = l.h.values.keep(e.fields[fieldValue])
	default:
		return l.splitOutput(r, e.fields[fieldValue])
	}
	return nil
}

func (l *layout) splitOutput(r *record, value ID) error {
	if value == null && !r.read {
		return nil
	}
	t := l.h.values
	value, err := l.untuple(r, value, r.key != null)
	if err != nil {
		return err
	}
	if r.cas {
		old, next, ok := t.pair(value)
		if !ok || t.keep(old) != r.old || t.keep(next) != r.input {
			return fmt.Errorf("the compare-and-set completes with %s, which is not what line %d invoked",
				t.show(value), r.invoked.Line)
		}
		value = next
	}
	r.output = t.keep(value)
	return nil
}

func (l *layout) finish() error {
	doubt := l.keys == NoTuples && l.firstPair != 0 && !l.proven
	if l.keys == DetectKeys && l.h.length > len(l.h.values.txns.spans) {
		// Nothing settled it. Writes alone mean the same either way, and a
		// lock's operations have no value but their key.
		for _, op := range l.h.All() {
			doubt = doubt || op.r.read || op.r.cas
		}
		if err := l.settle(TupleKeys, 0); err != nil && !doubt {
			return &LineError{l.firstPair, err}
		}
	}
	if doubt {
		return &LineError{l.firstPair, errors.New("the value may be a [key value] tuple or a list of two, " +
			"and no read is invoked with [key nil] to tell; " + sayWhich)}
	}
	l.h.keyed = l.keyed()
	return nil
}

func (l *layout) keyed() bool { return l.field || l.keys == TupleKeys }
