package nemesis

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/retry"
)

// A diskStall makes nodes' disks hang, or with By slow, or with Error fail.
type diskStall struct {
	Nodes
	Ops   DiskOps   `json:"ops,omitempty"`
	By    Span      `json:"by,omitzero"`
	Error DiskError `json:"error,omitempty"`
}

func init() {
	Define[diskStall](Kind{Name: "disk-stall", About: "Makes nodes' disks hang, crawl or fail.", Needs: Needs{Disks: true}, Chaos: []Draw{{
		Chance: 0.6, Weight: 3,
		Fault: func(d *Dice) Fault {
			f := &diskStall{Nodes: d.Node(), Ops: OneOf(d, "", Syncs, Syncs, Writes)}
			if d.Chance(0.3) {
				f.By = d.Between(0.1, 1.5)
			} else if d.Chance(0.3) {
				f.Error = OneOf(d, EIO, ENOSPC)
			}
			return f
		},
	}}})
}

func (f *diskStall) Validate(Aim) error {
	if f.Error != "" && !f.By.IsZero() {
		return errors.New("a disk is slow (by) or fails (error), but not both in one fault")
	}
	return nil
}

func (f *diskStall) Describe(a Aim) string {
	how := " hang"
	if f.Error != "" {
		how = " fail with " + strings.ToUpper(string(f.Error))
	} else if !f.By.IsZero() {
		how = " take " + a.Cluster.Length(f.By).String()
	}
	return a.Text("disk-stall", string(cmp.Or(f.Ops, "writes and syncs"))+how)
}

// exitPatience is the least time that a store gets to exit over a disk's error.
const exitPatience = 250 * time.Millisecond

func (f *diskStall) Apply(ctx context.Context, s *Strike) (Undo, error) {
	return s.EachNode(func(n Node) (Undo, error) {
		undo, err := n.Do(Stall{f.Ops, s.Cluster.Length(f.By), f.Error})
		return func() (trace.Evidence, error) {
			met, err := undo()
			// To stop is a fair answer to a failing disk. Its operator would then
			// start the store again.
			if err == nil && f.Error != "" && retry.Sleep(ctx, max(exitPatience, s.Cluster.ElectionTimeout)) {
				err = n.StartIfEnded()
			}
			return met, err
		}, err
	})
}

func (*diskStall) Bit(e trace.Evidence) bool { return e.Met() }

func (f *diskStall) Excuse(c Cluster) Excuse {
	return Excuse{Grace: Fixed(time.Second + c.Length(f.By)), Degrades: !f.By.IsZero() && f.Error == "",
		MayExit: f.Error != "", TakesData: f.Error != "", HoldsSyncs: true}
}
