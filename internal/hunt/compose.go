package hunt

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/yamlfile"
	"github.com/rift-harness/rift/nemesis"
)

// An episode is a few faults that belong together. Their times count from its start.
type episode struct {
	faults []nemesis.Entry
	roles  map[string]nemesis.Selector
	length time.Duration // until the next may start
}

// add puts a fault in force at that time, and for that long if it is one that lasts.
func (e *episode) add(c nemesis.Cluster, f nemesis.Entry, at, length time.Duration) {
	f.At.Duration = max(0, at).Round(time.Millisecond)
	if !f.Lasts(c) {
		length = c.ElectionTimeout / 2
	} else {
		f.For.Duration = max(length.Round(time.Millisecond), time.Millisecond)
	}
	if f.When != nil {
		length += c.Length(f.When.Within)/2 + c.Length(f.When.After)
	}
	e.faults, e.length = append(e.faults, f), max(e.length, f.At.Duration+length)
}

// role names a node that stays the same all through the episode.
func (e *episode) role(name string, who nemesis.Selector) nemesis.Selector {
	if e.roles == nil {
		e.roles = map[string]nemesis.Selector{}
	}
	e.roles[name] = who
	return nemesis.Selector{name}
}

// place adds the episode to a scenario, with roles that no other episode has.
func (e episode) place(s *scenario.Scenario, at time.Duration, number int) {
	if s.Roles = maps.Clone(s.Roles); s.Roles == nil {
		s.Roles = map[string]nemesis.Selector{}
	}
	for _, f := range e.faults {
		f = f.Clone()
		f.At.Duration += at.Round(time.Millisecond)
		for _, selector := range f.SelectorFields() {
			if len(*selector) == 1 && e.roles[(*selector)[0]] != nil {
				name := fmt.Sprint((*selector)[0], "-", number)
				s.Roles[name], *selector = e.roles[(*selector)[0]], nemesis.Selector{name}
			}
		}
		s.Faults = append(s.Faults, f)
	}
}

// written returns a fault as a scenario would give it.
func written(text string) nemesis.Entry {
	var faults scenario.Faults
	tree, err := yamlfile.Parse("a hunt", []byte(text))
	if err == nil {
		err = faults.DecodeYAML(tree, "faults")
	}
	if err != nil {
		panic(err) // The text is this package's own.
	}
	return faults[0]
}

// A composer draws the faults of one run. It knows a fault only by what that says
// of itself, so a new kind takes part in every shape that suits it.
type composer struct {
	*nemesis.Dice
	rng *rand.Rand
	// Each run has its own favourite kinds, since a bug that needs one fault many
	// times is hidden by the others.
	kinds  []nemesis.ChaosKind
	favour map[nemesis.ChaosKind]float64
	tried  tried
	drawn  []nemesis.ChaosKind // for the episode in hand
	// taker is the one kind in the run that takes data off a disk, so that a loss
	// can be put down to it.
	taker string
	// habit is the same all through a run, for choices that its episodes should share.
	habit float64
	lag   time.Duration // that makes a member need a snapshot; 0 if unknown
}

func newComposer(rng *rand.Rand, c nemesis.Cluster, kinds []nemesis.ChaosKind, bit map[nemesis.ChaosKind]bool) *composer {
	p := &composer{Dice: nemesis.NewDice(c, rng), rng: rng, favour: map[nemesis.ChaosKind]float64{}, habit: rng.Float64()}
	for _, k := range kinds {
		if k.Possible(c) {
			p.kinds, p.favour[k] = append(p.kinds, k), math.Pow(rng.Float64(), 4)
			if !bit[k] {
				p.favour[k] *= 4
			}
		}
	}
	return p
}

// between returns a time from low to high election timeouts.
func (p *composer) between(low, high float64) time.Duration { return p.Between(low, high).Duration }

// A trait tells some faults from the others.
type trait func(nemesis.Entry, nemesis.Excuse) bool

func anyFault(nemesis.Entry, nemesis.Excuse) bool { return true }

// timed faults wait for no event.
func timed(f nemesis.Entry, _ nemesis.Excuse) bool { return f.When == nil }

// failpoint faults crash a node at a function or an operation of its disk.
func failpoint(f nemesis.Entry, e nemesis.Excuse) bool { return f.When != nil && e.Restarts }

// outage faults take a node out for as long as they last, and leave its data alone.
func (p *composer) outage(f nemesis.Entry, e nemesis.Excuse) bool {
	return f.When == nil && e.Out && f.Lasts(p.Cluster) && !e.Wiped && !e.Damaged
}

// slowing faults leave a node working, but badly.
func (p *composer) slowing(f nemesis.Entry, e nemesis.Excuse) bool {
	return !e.Out && !e.Removed && !e.MayExit && f.Lasts(p.Cluster)
}

// action faults are done once, and stop no node.
func (p *composer) action(f nemesis.Entry, e nemesis.Excuse) bool {
	return f.When == nil && !e.Out && !f.Lasts(p.Cluster)
}

// blow faults change who can lead, at once.
func (p *composer) blow(f nemesis.Entry, e nemesis.Excuse) bool {
	return f.When == nil && (e.Out || f.Label() == nemesis.TransferAction)
}

// draw returns a fault that has the trait, if the run's kinds have one.
func (p *composer) draw(wanted trait) (nemesis.Entry, bool) {
	type choice struct {
		nemesis.Entry
		kind   nemesis.ChaosKind
		weight float64
		takes  bool
	}
	var choices []choice
	for _, k := range p.kinds {
		f := k.Draw(p.Dice)
		e := f.Fault.Excuse(p.Cluster)
		// A store can mend a disk only from a quorum of others.
		hopeless := (e.Wiped || e.Damaged) && len(p.Cluster.Voters) < 3
		if wanted(f, e) && !hopeless && (!e.TakesData || cmp.Or(p.taker, f.Label()) == f.Label()) {
			c := choice{f, k, p.favour[k] + 4*p.tried.novelty(string(k)), e.TakesData}
			if p.blow(f, e) {
				c.weight *= 2
			} else if f.When.DrawsFunction() && e.Restarts { // A store has many more functions than files.
				c.weight *= 4
			}
			choices = append(choices, c)
		}
	}
	if len(choices) == 0 {
		return nemesis.Entry{}, false
	}
	c := weighted(p.rng, choices, func(c choice) float64 { return c.weight })
	if p.drawn = append(p.drawn, c.kind); c.takes {
		p.taker = c.Label()
	}
	return c.Entry, true
}

// fixed reports whether a fault must keep the node that it was drawn with.
func (p *composer) fixed(f nemesis.Entry) bool {
	return f.Fault.Excuse(p.Cluster).Damaged || f.Label() == nemesis.TransferAction
}

// aim turns a fault on one node, or on the links around it.
func (p *composer) aim(f nemesis.Entry, node nemesis.Selector) nemesis.Entry {
	switch nodes, links := f.Target(); {
	case p.fixed(f):
	case f.When != nil:
		f.When.Node = node
	case nodes != nil:
		nodes.Node = node
	case slices.Contains([]nemesis.Shape{nemesis.Deaf, nemesis.Mute}, links.Shape):
		links.Node = node
	default:
		*links = nemesis.Links{Shape: nemesis.Isolate, Node: node}
	}
	return f
}

// leader and follower pick any node where the system does not show who leads.
func (p *composer) leader() nemesis.Selector   { return p.office("leader") }
func (p *composer) follower() nemesis.Selector { return p.office("follower") }

func (p *composer) office(word string) nemesis.Selector {
	if !p.Cluster.ShowsLeader || len(p.Cluster.Voters) < 2 {
		word = "random"
	}
	return nemesis.Selector{word}
}
