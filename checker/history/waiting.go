package history

// waiting maps each process to the operation that it waits for. Every event adds
// or removes one, which a map is slow at. Processes are as a rule small numbers
// that seldom meet in a slot.
type waiting struct {
	slots [256]struct {
		process ID // null if the slot is free
		op      int
	}
	others map[ID]int
}

func (w *waiting) get(process ID) (op int, open bool) {
	if s := &w.slots[process>>2%ID(len(w.slots))]; s.process == process {
		return s.op, true
	} else if len(w.others) > 0 {
		op, open = w.others[process]
	}
	return op, open
}

func (w *waiting) put(process ID, op int) {
	if s := &w.slots[process>>2%ID(len(w.slots))]; s.process == null {
		s.process, s.op = process, op
		return
	} else if w.others == nil {
		w.others = map[ID]int{}
	}
	w.others[process] = op
}

func (w *waiting) remove(process ID) {
	if s := &w.slots[process>>2%ID(len(w.slots))]; s.process == process {
		s.process = null
	} else {
		delete(w.others, process)
	}
}
