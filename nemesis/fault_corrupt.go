package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/rift-harness/rift/checker/trace"
)

// A corrupt kills nodes and damages their files, by default by one flipped bit
// in each. They are started again when it is undone, and may refuse.
type corrupt struct {
	Nodes
	Files    string `json:"files,omitempty"`
	Largest  bool   `json:"largest,omitempty"`
	Flip     int    `json:"flip,omitempty"`
	Truncate int64  `json:"truncate,omitempty"`
}

func init() {
	Define[corrupt](Kind{Name: "corrupt", About: "Kills nodes, and flips bits in their files or cuts them short.", Chaos: []Draw{{
		Fault: func(d *Dice) Fault { return &corrupt{Nodes: d.sameNode()} },
	}}})
}

// maxFlips is enough to ruin any file.
const maxFlips = 100_000

func (f *corrupt) Validate(Aim) error {
	switch _, err := path.Match(f.Files, ""); {
	case err != nil, path.IsAbs(f.Files):
		return fmt.Errorf("files: %q is not a pattern inside the data directory, such as *.wal or member/snap/db", f.Files)
	case f.Flip < 0 || f.Flip > maxFlips || f.Truncate < 0:
		return fmt.Errorf("flip is a number of bits up to %d, and truncate a number of bytes", maxFlips)
	case f.Flip > 0 && f.Truncate > 0:
		return errors.New("give flip or truncate, but not both")
	}
	return nil
}

func (f *corrupt) Describe(a Aim) string {
	files := cmp.Or(f.Files, "every file")
	if f.Largest {
		files = "the largest " + cmp.Or(f.Files, "file")
	}
	if f.Truncate > 0 {
		return a.Text("corrupt", "cut "+trace.Count(f.Truncate, "byte")+" off "+files)
	}
	return a.Text("corrupt", "flip "+trace.Count(max(f.Flip, 1), "bit")+" of "+files)
}

func (f *corrupt) Apply(_ context.Context, s *Strike) (Undo, error) {
	return s.EachNode(func(n Node) (Undo, error) { return n.Kill(Damage{f.Files, f.Largest, f.Flip, f.Truncate, s.Seed}) })
}

func (*corrupt) Bit(e trace.Evidence) bool { return e.Met() }
func (*corrupt) Excuse(Cluster) Excuse {
	e := Downtime()
	e.Damaged, e.TakesData = true, true
	return e
}
