package nemesis

import (
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker/trace"
)

// A Probe is a test packet: one TCP segment over one link.
type Probe struct {
	trace.Link
	Port uint16 // 0 stands for every port that no rule names
	Bare bool   // it carries no data
}

// A Fate is what became of a probe.
type Fate string

// The fates.
const (
	Passed   Fate = "passed"
	Blocked  Fate = "blocked"  // by the sender's firewall
	Dropped  Fate = "dropped"  // by the receiver's firewall, which counted it
	Degraded Fate = "degraded" // it arrived through the queue that degrades packets
	Vanished Fate = "vanished" // it left, and never arrived
)

// Probes returns test packets for every directed link between the hosts, one
// for each case that the rules tell apart.
func Probes(hosts []string, rules []Rule) []Probe {
	ports, bare := []uint16{0}, []bool{false}
	for _, r := range rules {
		ports = append(ports, r.Ports...)
		if r.Drop == DropPayload {
			bare = []bool{false, true}
		}
	}
	slices.Sort(ports)
	links := linksWhere(hosts, func(_, _ int) bool { return true })
	var probes []Probe
	for _, port := range slices.Compact(ports) {
		for _, b := range bare {
			for link := range links {
				probes = append(probes, Probe{link, port, b})
			}
		}
	}
	return probes
}

// Catches reports whether the rule applies to the probe.
func (r Rule) Catches(p Probe) bool {
	return r.Link == p.Link && r.Covers(p.Port) && (!p.Bare || r.Drop != DropPayload)
}

// Mismatches compares what became of probes with what the rules plan for
// them, and returns a sentence for each link that differs.
func Mismatches(rules []Rule, probes []Probe, fates []Fate) []string {
	byLink := map[trace.Link][]Rule{}
	for _, r := range rules {
		byLink[r.Link] = append(byLink[r.Link], r)
	}
	var wrong []string
	told := map[trace.Link]bool{}
	for i, p := range probes {
		want := Passed
		for _, r := range byLink[p.Link] {
			switch {
			case !r.Catches(p):
			case r.Drop.AtSender():
				want = Blocked
			case r.Drop == DropSilent && want != Blocked:
				want = Dropped
			case want == Passed:
				want = Degraded
			}
		}
		if fates[i] != want && !told[p.Link] {
			told[p.Link] = true
			wrong = append(wrong, fmt.Sprintf("a test packet on %v should have %s, and %s", p.Link, want.after("been"), fates[i].after("was")))
		}
	}
	return wrong
}

// after puts the verb before a fate that a packet undergoes.
func (f Fate) after(verb string) string {
	if f == Blocked || f == Dropped || f == Degraded {
		return verb + " " + string(f)
	}
	return string(f)
}
