package history

import (
	"iter"
	"slices"

	"github.com/rift-harness/rift/checker/internal/spool"
)

// A cursor goes through a history's operations a batch at a time. A batch of an
// outline takes the place of the last, and is small enough to stay in the processor's cache.
type cursor struct {
	h     *History
	block int // the next

	// These are for the page of an outline that is being read.
	page     decoder
	left     int
	now, key int64
	records  []record
}

const outlineBatch = 128

// next returns nothing at the end. If the spool fails, the operations of the page
// are all of the first class, and [Archive.Err] says so.
func (c *cursor) next() []record {
	o := c.h.outline
	if c.left > 0 {
		return c.read(min(c.left, outlineBatch))
	} else if c.block*blockSize >= c.h.length {
		return nil
	}
	n := c.block
	if c.block++; o == nil {
		return c.h.blocks[n]
	}
	length := min(blockSize, c.h.length-n*blockSize)
	if !c.open(o.pages[n].Place, o.pages[n].first) {
		return slices.Repeat(o.classes[:1], length)
	}
	c.left = length
	return c.next()
}

func (c *cursor) open(at spool.Place, first int64) bool {
	data, err := c.h.outline.spool.Get(at, c.page.in)
	c.page, c.now, c.key = decoder{in: data}, first, 0
	return err == nil
}

func (c *cursor) read(length int) []record {
	c.records, c.left = slices.Grow(c.records[:0], length)[:length], max(0, c.left-length)
	d, classes := &c.page, c.h.outline.classes
	for i := range c.records {
		r := &c.records[i]
		*r = classes[d.unsigned()]
		c.now += d.signed()
		if c.key += d.signed(); r.key != null {
			r.key = ID(c.key)<<2 | tagInt
		} else if r.txn != 0 {
			r.old = ID(c.key)<<2 | tagInt
		}
		if r.invoked.Time = c.now; r.completed.Line != 0 {
			r.completed.Time = c.now + d.signed()
		}
	}
	return c.records
}

// Counted yields operations in order, each with the number that it stands for. In an
// outline, one that succeeded may stand for later ones that differ only in their
// keys and times, if they all began and ended from one time to another.
// That spares a walk through a long history most of its steps.
func (h *History) Counted(from, to int64) iter.Seq2[Op, int] {
	return func(yield func(Op, int) bool) {
		for c, o := (cursor{h: h}), h.outline; c.left > 0 || c.block*blockSize < h.length; {
			var batch []record
			counted := o != nil && c.left == 0 && o.pages[c.block].first >= from && o.pages[c.block].last <= to
			if !counted {
				batch = c.next()
			} else if p := o.pages[c.block]; c.open(p.alike, p.first) {
				batch, c.block = c.read(int(c.page.unsigned())), c.block+1
			} else {
				return // [Archive.Err] says why.
			}
			for i := range batch {
				n := 1
				if counted {
					n = int(c.page.unsigned())
				}
				if !yield(Op{h.values, &batch[i]}, n) {
					return
				}
			}
		}
	}
}
