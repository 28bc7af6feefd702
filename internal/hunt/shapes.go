package hunt

import (
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// A shape is a way to arrange faults. A run repeats one shape with fresh draws.
type shape struct {
	name  string
	share float64 // of the hunt's time, against the others
	demand
	// compose returns an episode with no faults if the run's kinds do not allow the shape.
	compose func(*composer) episode
}

var shapes = []shape{
	{"failpoints", 9, demand{functions: true}, (*composer).failpoints},
	{"lone-failpoints", 3, demand{alone: 1, functions: true}, (*composer).failpoints},
	{"overlap", 2, demand{alone: 0.05}, (*composer).overlap},
	{"slow-then-blow", 2, demand{alone: 0.15, crowd: true}, (*composer).slowThenBlow},
	{"late", 2, demand{peers: true, crowd: true}, (*composer).late},
	{"ramp", 2, demand{peers: true, crowd: true}, (*composer).ramp},
	{"catch-up", 2, demand{peers: true, heavy: true, watchers: true}, (*composer).catchUp},
	{"relay", 2, demand{peers: true}, (*composer).relay},
	{"actions", 2, demand{alone: 0.25, watchers: true}, (*composer).actions},
	{"election", 2, demand{peers: true, crowd: true}, (*composer).election},
	{"blackout", 4, demand{alone: 0.2, keeps: true}, (*composer).blackout},
}

// rest lets the cluster recover before the next episode.
func (p *composer) rest(e episode) episode {
	e.length += p.between(1, 3)
	return e
}

// downtime is how long a node stays down that is only meant to restart.
const downtime = 50 * time.Millisecond

// trap returns a crash at a function or a file, which waits for so long.
func (p *composer) trap(node nemesis.Selector, wait time.Duration) (nemesis.Entry, bool) {
	f, ok := p.draw(failpoint)
	if ok {
		f.When.Node, f.When.Within.Duration, f.When.After.Duration = node, wait.Round(time.Millisecond), p.runOn()
	}
	return f, ok
}

// runOn returns how long a process goes on without its held thread. Stores commit
// their batches every tenth of a second or so, whatever their election timeout.
func (p *composer) runOn() time.Duration {
	if len(p.Cluster.Nodes) == 1 { // It can answer at once, and a later batch may make up for the held thread.
		return time.Duration(oneOf(p.rng, 5, 15, 30, 30, 150)) * time.Millisecond
	}
	return time.Duration(oneOf(p.rng, 0, 30, 150, 150, 200, 250, 250)) * time.Millisecond
}

// failpoints crashes nodes as fast as they come back. A follower's crash needs no election.
func (p *composer) failpoints() (e episode) {
	node, period := p.follower(), min(max(p.between(2, 3), 900*time.Millisecond), 2*time.Second)
	if len(p.Cluster.Nodes) > 1 && p.habit < 0.25 {
		node, period = p.leader(), max(period, p.between(3, 4))
	} else if len(p.Cluster.Nodes) == 1 {
		period = max(period, min(p.between(4, 5.5), 4*time.Second))
	}
	if f, ok := p.trap(node, period); ok {
		e.add(p.Cluster, f, 0, downtime)
		e.length = period
	}
	return e
}

// overlap is any fault, as chaos draws it, and up to two more while it lasts.
func (p *composer) overlap() (e episode) {
	length := p.between(3.2, 5)
	if p.Chance(0.3) {
		length = p.between(0.5, 7)
	}
	f, ok := p.draw(anyFault)
	if !ok {
		return e
	}
	e.add(p.Cluster, f, 0, length)
	for extra := 0; extra < 2 && p.Chance(0.3); extra++ {
		if f, ok := p.draw(anyFault); ok {
			e.add(p.Cluster, f, time.Duration(p.rng.Int64N(int64(length))), p.between(0.5, 4))
		}
	}
	return p.rest(e)
}

// strike adds a blow to a node that is already in trouble, and returns when it is over.
func (p *composer) strike(e *episode, blow trait, node nemesis.Selector, at time.Duration) time.Duration {
	length := p.between(2.5, 4.5)
	if f, ok := p.draw(blow); ok {
		if !f.Lasts(p.Cluster) {
			length /= 2
		}
		e.add(p.Cluster, p.aim(f, node), at, length)
	}
	return at + length
}

// slowThenBlow slows a node down, so that it has work under way, and then strikes it.
func (p *composer) slowThenBlow() (e episode) {
	slow, ok := p.draw(p.slowing)
	if !ok {
		return e
	}
	node := e.role("slow", p.Node().Node)
	e.add(p.Cluster, p.aim(slow, node), 0, p.strike(&e, p.blow, node, p.between(1, 3)))
	return p.rest(e)
}

// delay returns a delay of the links, which adds to any that they have.
func delay(links nemesis.Links, by time.Duration) nemesis.Entry {
	f := written(fmt.Sprintf("{delay: {by: %v}}", by.Round(time.Millisecond)))
	_, target := f.Target()
	*target = links
	return f
}

// longestRamp keeps a store with a long election timeout from spending a hunt on one ramp.
const longestRamp = 15 * time.Second

// late delays the packets of one node by less than a timeout, so that old messages are
// still on their way when a blow changes the leader.
func (p *composer) late() episode { return p.delayed(1) }

// ramp is late with a delay of several timeouts, reached in steps that none of them notices.
func (p *composer) ramp() episode { return p.delayed(oneOf(p.rng, 2, 4, 8, 12)) }

func (p *composer) delayed(steps int) (e episode) {
	if !slices.Contains(p.kinds, "delay") {
		return e
	}
	who := p.leader()
	if p.Chance(0.15) {
		who = p.follower()
	}
	node := e.role("late", who)
	links := nemesis.Links{Shape: oneOf(p.rng, nemesis.Deaf, nemesis.Deaf, nemesis.Deaf, nemesis.Mute, nemesis.Isolate), Node: node}
	step, pace := p.between(0.15, 0.7), p.between(1, 1.5)
	steps = max(1, min(steps, int(longestRamp/pace)))
	top := time.Duration(steps) * step
	survived := func(f nemesis.Entry, e nemesis.Excuse) bool { return p.blow(f, e) && !e.Restarts }
	end := p.strike(&e, survived, node, time.Duration(steps)*pace+p.between(0, 1)) + top
	if len(e.faults) > 0 && e.faults[0].Lasts(p.Cluster) {
		e.faults[0].For.Duration += top.Round(time.Millisecond)
		if _, cut := e.faults[0].Target(); cut != nil && links.Shape == nemesis.Deaf && p.Chance(0.7) {
			cut.Shape = nemesis.Mute // A cut of the slow links too would drop what is late.
		}
	}
	for i := range steps {
		at := time.Duration(i) * pace
		e.add(p.Cluster, delay(links, step), at, end-at)
	}
	return p.rest(e)
}

// catchUp keeps a follower away until it needs a snapshot, and may strike again as it returns.
func (p *composer) catchUp() (e episode) {
	away, ok := p.draw(func(f nemesis.Entry, excuse nemesis.Excuse) bool {
		// A node that is cut off keeps its clients, and what it has in memory. One that is
		// frozen misses little, since its kernel goes on taking what it is sent.
		_, links := f.Target()
		return p.outage(f, excuse) && (links != nil || (excuse.Restarts && (p.habit < 0.3 || !slices.Contains(p.kinds, "partition"))))
	})
	if !ok {
		return e
	}
	node, length := e.role("behind", p.follower()), max(p.lag, p.between(4, 10))
	if _, links := p.aim(away, node).Target(); links != nil {
		links.Shape = nemesis.Isolate
	}
	e.add(p.Cluster, away, 0, length)
	if p.Chance(0.2) {
		if f, ok := p.trap(node, p.between(3, 5)); ok {
			e.add(p.Cluster, f, length, downtime)
		}
	} else if p.Chance(0.25) {
		p.strike(&e, p.blow, oneOf(p.rng, node, p.leader()), length+p.between(0, 2))
	}
	e.length += p.between(2, 4)
	return p.rest(e)
}

// relay keeps a follower away for long enough that the others' retries back off. As it
// returns another node goes, so that the cluster depends on it.
func (p *composer) relay() (e episode) {
	gone := func(f nemesis.Entry, e nemesis.Excuse) bool {
		// A refused connection fails at once, so retries back off the fastest against a dead process.
		return p.outage(f, e) && (e.Restarts || p.habit > 0.6 || !slices.Contains(p.kinds, "kill"))
	}
	first, ok := p.draw(gone)
	second, also := p.draw(gone)
	if !ok || !also {
		return e
	}
	// Stores count their back-off in seconds, and not in election timeouts.
	length := max(p.between(4, 8), time.Duration(7000+p.rng.IntN(9000))*time.Millisecond)
	e.add(p.Cluster, p.aim(first, e.role("away", p.follower())), 0, length)
	// An outage is a violation only once it has outlasted the recovery bound.
	at := length + p.between(0, 3.5) - 3*p.Cluster.ElectionTimeout
	owed := length + 2*time.Second + p.Cluster.Recovery + p.between(1, 2)
	e.add(p.Cluster, p.aim(second, e.role("next", oneOf(p.rng, p.follower(), p.follower(), p.leader()))), at, owed-at)
	return p.rest(e)
}

// actions repeats one of the system's actions, while a node or its clients fall behind,
// or a node crashes inside it.
func (p *composer) actions() (e episode) {
	action, ok := p.draw(p.action)
	if !ok {
		return e
	}
	node, length, every := e.role("busy", p.Node().Node), p.between(4, 8), p.between(0.2, 1)
	if action.Fault.Excuse(p.Cluster).Grace != nil { // It may block the node.
		every = p.between(1.5, 3)
	}
	action.Every.Duration, action.Times = every, int(length/every)+1
	e.add(p.Cluster, p.aim(action, node), p.between(0.2, 0.5), 0)
	clients := nemesis.Links{From: node, To: nemesis.Selector{trace.Clients}}
	switch dice := p.rng.Float64(); {
	case dice < 0.4:
		if f, ok := p.draw(func(f nemesis.Entry, e nemesis.Excuse) bool { return p.outage(f, e) && e.Restarts }); ok && p.Chance(0.5) {
			after := time.Duration(p.rng.ExpFloat64() * float64(10*time.Millisecond)).Round(100 * time.Microsecond)
			f = p.aim(f, node)
			f.When = &nemesis.Trigger{Event: nemesis.OnAdmin, After: nemesis.Span{Duration: after}, Within: nemesis.Span{Duration: length / 2}}
			e.add(p.Cluster, f, length/3, downtime)
		} else if f, ok := p.trap(node, length/2); ok {
			e.add(p.Cluster, f, length/3, downtime)
		}
	case dice < 0.7:
		if f, ok := p.draw(func(f nemesis.Entry, _ nemesis.Excuse) bool { _, links := f.Target(); return links != nil }); ok {
			_, links := f.Target()
			*links = clients
			e.add(p.Cluster, f, 0, length/2)
		}
	default:
		if f, ok := p.draw(timed); ok {
			e.add(p.Cluster, p.aim(f, oneOf(p.rng, node, p.follower())), p.between(0, 1), p.between(0.5, 3))
		}
	}
	e.length = max(e.length, length+every)
	return e
}

// election unseats the leader, and strikes again as its successor takes office.
func (p *composer) election() (e episode) {
	first, ok := p.draw(p.blow)
	if !ok || !p.Cluster.ShowsLeader {
		return e
	}
	length := p.between(2.5, 5)
	e.add(p.Cluster, p.aim(first, p.leader()), p.Cluster.ElectionTimeout/10, length)
	if f, ok := p.draw(timed); ok && p.Chance(0.6) {
		f = p.aim(f, nemesis.Selector{"trigger"})
		f.When = &nemesis.Trigger{Event: nemesis.OnLeader, After: p.Between(0, 0.5), Within: nemesis.Span{Duration: length}}
		e.add(p.Cluster, f, 0, p.between(0.5, 3))
	}
	return p.rest(e)
}

// blackout leaves nodes with only their disks to go by. All go down together, or one
// is damaged, perhaps after it has stopped in good order and so saved all that it had.
func (p *composer) blackout() (e episode) {
	restarts := func(f nemesis.Entry, e nemesis.Excuse) bool { return f.When == nil && e.Restarts && f.Lasts(p.Cluster) }
	// A fault that also takes data shows most of what a mere kill would.
	f, ok := p.draw(func(f nemesis.Entry, e nemesis.Excuse) bool { return restarts(f, e) && e.TakesData && p.habit > 0.15 })
	if !ok {
		f, ok = p.draw(restarts)
	}
	nodes := &nemesis.Nodes{}
	if ok {
		nodes, _ = f.Target()
	}
	if !ok || nodes == nil {
		return e
	}
	if who := *nodes; f.Label() == "corrupt" && p.Chance(0.7) { // Damage to every file tends to make a store start afresh.
		f = written("{corrupt: {largest: true}}")
		nodes, _ = f.Target()
		*nodes = who
	}
	at, length := p.between(0, 1), min(p.between(0.2, 1), time.Second)
	if excuse := f.Fault.Excuse(p.Cluster); !excuse.Damaged && !excuse.Wiped {
		nodes.Node = nemesis.Selector{oneOf(p.rng, "all", "all", "majority")}
	} else if stop, ok := p.draw(func(f nemesis.Entry, _ nemesis.Excuse) bool { return f.Label() == "stop" }); ok && excuse.Damaged && p.Chance(0.8) {
		e.add(p.Cluster, p.aim(stop, nodes.Node), at, time.Second+length/2)
		at += time.Second
	}
	e.add(p.Cluster, f, at, length)
	e.length += p.between(2, 3)
	return p.rest(e)
}
