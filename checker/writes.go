package checker

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/rift-harness/rift/checker/internal/spool"
)

// A write is an operation that changed the store.
type write struct {
	completed time.Duration
	node      int // in writeLog.nodes
}

// A writeLog has the writes that succeeded, in order of completion. All but the
// last few lie in a spool. The zero writeLog is empty.
type writeLog struct {
	nodes []string
	spool *spool.Spool
	pages []writePage
	tail  []write
	// sortAt is the length of the tail at which it is worth looking for whole pages in it.
	sortAt int
}

type writePage struct {
	spool.Place
	last time.Duration
}

const writesPerPage = 1 << 10

// add takes writes in the order of their invocations.
func (l *writeLog) add(node string, invoked, completed time.Duration) {
	n := slices.Index(l.nodes, node)
	if n < 0 {
		n, l.nodes = len(l.nodes), append(l.nodes, node)
	}
	if l.tail = append(l.tail, write{completed, n}); len(l.tail) < max(l.sortAt, 64*writesPerPage) {
		return
	}
	// No later write can complete before this one began.
	l.finish()
	l.spool = cmp.Or(l.spool, &spool.Spool{})
	var data []byte
	rest := l.tail
	for ; len(rest) >= writesPerPage && rest[writesPerPage-1].completed < invoked; rest = rest[writesPerPage:] {
		var last time.Duration
		data = data[:0]
		for _, w := range rest[:writesPerPage] {
			data, last = binary.AppendUvarint(binary.AppendVarint(data, int64(w.completed-last)), uint64(w.node)), w.completed
		}
		l.pages = append(l.pages, writePage{l.spool.Put(data), last})
	}
	l.tail, l.sortAt = l.tail[:copy(l.tail, rest)], 2*len(rest)
}

// finish puts the tail in order. It very nearly is, so each write is moved back
// to its place, unless that turns out to be far.
func (l *writeLog) finish() {
	moves := 0
	for i, w := range l.tail {
		for ; i > 0 && l.tail[i-1].completed > w.completed; i, moves = i-1, moves+1 {
			l.tail[i] = l.tail[i-1]
		}
		if l.tail[i] = w; moves > 16*len(l.tail) {
			slices.SortFunc(l.tail, func(a, b write) int { return cmp.Compare(a.completed, b.completed) })
			return
		}
	}
}

// page returns the tail for the one after the last. If the spool fails, err says so.
func (l *writeLog) page(n int) []write {
	if n == len(l.pages) {
		return l.tail
	}
	data, _ := l.spool.Get(l.pages[n].Place, nil)
	writes := make([]write, 0, writesPerPage)
	for now := time.Duration(0); len(data) > 0; {
		step, size := binary.Varint(data)
		node, more := binary.Uvarint(data[size:])
		now += time.Duration(step)
		writes, data = append(writes, write{now, int(node)}), data[size+more:]
	}
	return writes
}

func (l *writeLog) err() error {
	if l.spool == nil {
		return nil
	}
	return l.spool.Err()
}

func (l *writeLog) len() int { return len(l.pages)*writesPerPage + len(l.tail) }

// seek returns the page of the first write that completed at t or later, and the writes of that page from there on.
func (l *writeLog) seek(t time.Duration) (n int, rest []write, before int) {
	n = sort.Search(len(l.pages), func(n int) bool { return l.pages[n].last >= t })
	page := l.page(n)
	i := sort.Search(len(page), func(i int) bool { return page[i].completed >= t })
	return n, page[i:], n*writesPerPage + i
}

// count returns how many completed in w.
func (l *writeLog) count(w Interval) int {
	_, _, before := l.seek(w.From)
	_, _, through := l.seek(max(w.To+1, w.From))
	return through - before
}

// in yields when each write in w completed, and on which node.
func (l *writeLog) in(w Interval) iter.Seq2[time.Duration, string] {
	return func(yield func(time.Duration, string) bool) {
		for n, page, _ := l.seek(w.From); ; page = l.page(n) {
			for _, write := range page {
				if write.completed > w.To || !yield(write.completed, l.nodes[write.node]) {
					return
				}
			}
			if n++; n > len(l.pages) {
				return
			}
		}
	}
}
