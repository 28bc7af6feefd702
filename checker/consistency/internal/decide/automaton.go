package decide

import "github.com/rift-harness/rift/checker/consistency/internal/model"

// An automaton lets the search treat appends as it does a register's values.
// Its states are the texts with which some read starts. Every other text is
// the one state "unread", which only a write leaves.
type automaton struct {
	next   map[[2]int32]int32 // from a state, by a piece, to a state
	unread int32
}

func (a *automaton) after(state, piece int32) int32 {
	if to, ok := a.next[[2]int32{state, piece}]; ok {
		return to
	}
	return a.unread
}

// numberTexts is number for appends. What an append gives is not a state but
// a piece: one number for all appends of the same text.
func (t *timeline) numberTexts(spec *model.Spec) {
	const unread = 1
	s := newSpeller(spec, t.ops)
	t.texts = &automaton{next: map[[2]int32]int32{}, unread: unread}
	count := int32(unread + 1)
	numbered := func(numbers map[[2]int32]int32, key [2]int32) int32 {
		if _, known := numbers[key]; !known {
			numbers[key] = count
			count++
		}
		return numbers[key]
	}
	// A group of equal operations goes by its first member, and the initial
	// value is the first of its group.
	pieces := map[[2]int32]int32{{none, s.start}: 0}
	pieceOf := func(group []int32) int32 { return numbered(pieces, [2]int32{none, group[0]}) }

	var states []int32
	for i, op := range t.ops {
		t.steps[i] = step{needs: none, gives: none, call: none, ret: never}
		if op.Kind != model.Read {
			continue
		}
		// Reads that start alike are scanned alike, so a text gets one state
		// however many ways there are to spell it.
		text := spec.Texts[op.Value]
		states = nones(states, len(text)+1)
		s.scan(text, func(from, to int, group []int32) {
			switch {
			case from == none:
				states[to] = pieceOf(group)
			case states[to] == none:
				states[to] = numbered(t.texts.next, [2]int32{states[from], pieceOf(group)})
			default:
				t.texts.next[[2]int32{states[from], pieceOf(group)}] = states[to]
			}
		})
		if t.steps[i].needs = states[len(text)]; t.steps[i].needs == none {
			t.steps[i].needs = numbered(pieces, [2]int32{none, none}) // a state that nothing reaches
		}
	}
	for i, op := range t.ops {
		switch st := &t.steps[i]; op.Kind {
		case model.Append:
			st.gives, st.extends = pieceOf(s.appends.byText[spec.Texts[op.Value]]), true
		case model.Write:
			st.gives = unread
			if state, read := pieces[[2]int32{none, s.writes.byText[spec.Texts[op.Value]][0]}]; read {
				st.gives = state
			}
		}
	}
	t.values = resized(t.values, int(count))
}

// effect returns the state after a store, and whether the store hides what
// came just before it, as a plain write does.
func (t *timeline) effect(st *step, state int32) (next int32, hides bool) {
	if !st.extends {
		return st.gives, st.needs == none
	}
	next = t.texts.after(state, st.gives)
	return next, next == t.texts.unread
}
