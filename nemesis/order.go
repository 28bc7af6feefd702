package nemesis

import (
	"cmp"
	"path"
	"strings"
	"time"
)

// An Order is work for the mechanisms below a node's process. It is plain data,
// because it travels to the agent.
type Order interface{ order() }

func (WipeDisk) order()  {}
func (LosePower) order() {}
func (FlushDisk) order() {}
func (Damage) order()    {}
func (Stall) order()     {}
func (Skew) order()      {}

// WipeDisk empties the data directory of a node that is down.
type WipeDisk struct{}

// LosePower has the disk of a node that is down forget what was not synced.
type LosePower struct {
	Torn bool // some of it had been written out, up to the middle of a write
	Seed uint64
}

// FlushDisk syncs all that the node's kernel has given its disk.
type FlushDisk struct{}

// Damage is what happens to each matching file of a node that is down.
type Damage struct {
	Files    string // a pattern for a file's name, or with a slash for its path
	Largest  bool   // of those files, only the one with the most data
	Flip     int    // bits
	Truncate int64  // bytes
	Seed     uint64
}

// Matches reports whether a path inside the data directory is to be damaged.
func (d Damage) Matches(file string) bool {
	if !strings.Contains(d.Files, "/") {
		file = path.Base(file)
	}
	matches, _ := path.Match(path.Clean(cmp.Or(d.Files, "*")), file) // it was validated
	return matches
}

// Flips returns how many bits of each file are flipped.
func (d Damage) Flips() int {
	if d.Flip == 0 && d.Truncate == 0 {
		return 1
	}
	return d.Flip
}

// DiskOps is a class of operations on a disk. Empty stands for both.
type DiskOps string

// The classes. Writes are all that takes space: making files and directories too.
const (
	Writes DiskOps = "writes"
	Syncs  DiskOps = "syncs"
)

// Choices lists the classes.
func (DiskOps) Choices() []string { return []string{"writes", "syncs"} }

// A DiskError is what a failing disk answers.
type DiskError string

// The errors.
const (
	EIO    DiskError = "eio"
	ENOSPC DiskError = "enospc"
)

// Choices lists the errors.
func (DiskError) Choices() []string { return []string{"eio", "enospc"} }

// A Stall is what one fault does to a disk's operations. With neither Delay
// nor Error, they hang. It lasts through restarts, until it is undone.
type Stall struct {
	Ops   DiskOps       `json:",omitempty"`
	Delay time.Duration `json:",omitempty"`
	Error DiskError     `json:",omitempty"`
}

// Covers reports whether the stall applies to a class of operations.
func (s Stall) Covers(ops DiskOps) bool { return s.Ops == "" || s.Ops == ops }

// The limits on one skew, and on all that a node is under. A wall clock stays
// after 1970, and in nanoseconds no clock overflows.
const (
	maxStep          = 20 * 365 * 24 * time.Hour
	minRate, maxRate = 0.01, 100.0
)

// A Skew is what one fault does to a node's clocks. It lasts through restarts,
// until it is undone.
type Skew struct {
	Step   time.Duration `json:",omitempty"`
	Strobe time.Duration `json:",omitempty"`
	Rate   float64       `json:",omitempty"` // 0 leaves it alone
}

// A Drift is how a node's clocks differ from the host's at one moment.
type Drift struct {
	Step time.Duration
	Rate float64
}

// NoDrift is that of a true clock.
var NoDrift = Drift{Rate: 1}

// Under returns the drift with one more skew, which has been in force so long.
func (d Drift) Under(s Skew, age time.Duration) Drift {
	if s.Strobe == 0 || age/s.Strobe%2 == 0 {
		d.Step = min(max(d.Step+s.Step, -maxStep), maxStep)
	}
	d.Rate = min(max(d.Rate*cmp.Or(s.Rate, 1), minRate), maxRate)
	return d
}
