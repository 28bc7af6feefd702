package hunt

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// A gate decides when another run may start. Runs differ tenfold in the CPU that they
// take, so it goes by how busy the machine is, under a limit that the runs' stalls set.
type gate struct {
	fixed, cores int // fixed is the user's number of runs, or 0
	limit        int
	changed      time.Time // the limit
	opened       time.Time

	read        time.Time
	idle, total uint64  // the kernel's counts, when they were last read
	busy        float64 // the share of the CPUs, of late; 0 where that is unknown
}

const (
	// Above this share of the CPUs a busy moment would stall some run.
	busyEnough = 0.85
	// warmUp is how long a new run takes to show in that share.
	warmUp = 700 * time.Millisecond
	// These are shares of a run in which Rift itself got no CPU. At a quarter it
	// proves nothing. Short of that, stalls only excuse some failures of liveness.
	starved, calm = 0.16, 0.08
	mostPerCore   = 8
	// spareMemory is left free, in KiB.
	spareMemory = 1 << 20
)

func newGate(fixed, cores int) *gate { return &gate{fixed: fixed, cores: cores, limit: 4 * cores} }

func (g *gate) open(running int) bool {
	g.measure()
	switch {
	case running == 0:
	case g.fixed > 0:
		return running < g.fixed
	case running >= g.limit, time.Since(g.opened) < warmUp:
		return false
	case running >= g.cores && (g.busy > busyEnough || memoryIsShort()):
		return false
	}
	g.opened = time.Now()
	return true
}

// observe takes the stalled share of a run. One that began under another limit says
// nothing of this one.
func (g *gate) observe(began time.Time, running int, stalled float64) {
	switch {
	case began.Before(g.changed):
	case stalled > starved:
		g.limit, g.changed = max(1, (min(g.limit, running+1)*3+1)/4), time.Now()
	case stalled < calm:
		g.limit = min(g.limit+1, mostPerCore*g.cores)
	}
}

func (g *gate) measure() {
	if time.Since(g.read) < warmUp/3 {
		return
	}
	text, _ := os.ReadFile("/proc/stat") // Without it the stalls alone decide.
	line, _, _ := strings.Cut(string(text), "\n")
	var idle, total uint64
	for i, field := range strings.Fields(line) {
		ticks, _ := strconv.ParseUint(field, 10, 64)
		if i <= 8 { // The later columns count the time of guests a second time.
			total += ticks
		}
		if i == 4 || i == 5 {
			idle += ticks
		}
	}
	if total > g.total && idle >= g.idle && g.total > 0 {
		g.busy += (1 - float64(idle-g.idle)/float64(total-g.total) - g.busy) / 3
	}
	g.read, g.idle, g.total = time.Now(), idle, total
}

func memoryIsShort() bool {
	text, _ := os.ReadFile("/proc/meminfo")
	_, rest, _ := strings.Cut(string(text), "MemAvailable:")
	number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	available, err := strconv.Atoi(number)
	return err == nil && available < spareMemory
}
