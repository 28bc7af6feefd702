package cluster_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/testenv/testfault"
	"github.com/rift-harness/rift/nemesis"
)

// silence is how long a test listens for what must not come.
const silence = 40 * time.Millisecond

// TestRuntimes holds both runtimes to one table, on one cluster each.
func TestRuntimes(t *testing.T) {
	upgrade := copyOfSelf(t)
	for _, name := range runtimes {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, need(t, name, upgrade), 7, upgrade)
			r.run("shapes", testShapes)
			r.run("ports", testPorts)
			r.run("multicast", testMulticast)
			r.run("degraded multicast", testDegradedMulticast)
			r.run("no IPv6", testNoIPv6)
			r.run("clients", testClients)
			r.run("overlap", testOverlap)
			r.run("many rules", testManyRules)
			r.run("reject", testReject)
			r.run("silent", testSilent)
			r.run("one way", testOneWay)
			r.run("one byte", testOneByte)
			r.run("sack", testSACK)
			r.run("loss", testLoss)
			r.run("duplicate", testDuplicate)
			r.run("reorder", testReorder)
			r.run("delay", testDelay)
			r.run("throttle", testThrottle)
			r.run("stacked", testStacked)
			r.run("pause", testPause)
			r.run("restart", testRestart)
			r.run("loopback", testOwnLoopback)
			r.run("iptables", testListing)
		})
	}
}

func (r rig) wantCut(got map[trace.Link]bool, want ...trace.Link) {
	r.Helper()
	for _, l := range r.links() {
		if got[l] != slices.Contains(want, l) {
			r.Errorf("%v: cut is %v, want %v", l, got[l], !got[l])
		}
	}
}

// wantConnections opens TCP connections, which take both directions of a link.
func (r rig) wantConnections(cut map[trace.Link]bool) {
	var wg sync.WaitGroup
	for _, l := range r.links() {
		if l.To == trace.Clients {
			continue
		}
		wg.Go(func() {
			open, wait := !cut[l] && !cut[link(l.To, l.From)], silence
			if open {
				wait = patience
			}
			conn, err := r.dial(wait, l, "tcp", echoPort)
			if err == nil {
				conn.Close()
			}
			if open != (err == nil) {
				r.Errorf("%v: open should be %v, and connecting gave %v", l, open, err)
			}
		})
	}
	wg.Wait()
}

// A shapeCase says who reaches whom among n nodes, counted from 1, with n1
// leading. It shares no code with the shapes.
type shapeCase struct {
	node    nemesis.Selector
	reaches func(from, to int) bool
	cuts    int
}

func shapeCases(n int, planned func(from, to int) bool) map[nemesis.Shape]shapeCase {
	names, half := trace.Uniform(n, "").Nodes, n/2
	sameHalf := func(a, b int) bool { return (a <= half) == (b <= half) }
	// Which side of the bridge a node is on is drawn by lot.
	withN2 := func(a int) bool { return a == 2 || planned(2, a) }
	ring := map[int][]string{ // whom each node reaches
		3: {"2", "3", "1"},
		5: {"25", "13", "24", "35", "41"},
		7: {"6723", "7134", "1245", "2356", "3467", "4571", "5612"},
	}[n]
	return map[nemesis.Shape]shapeCase{
		nemesis.Deaf:           {names[1:2], func(_, b int) bool { return b != 2 }, n - 1},
		nemesis.Mute:           {names[1:2], func(a, _ int) bool { return a != 2 }, n - 1},
		nemesis.Isolate:        {nemesis.Selector{"leader"}, func(a, b int) bool { return a != 1 && b != 1 }, 2 * (n - 1)},
		nemesis.OneLink:        {names[1:3], func(a, b int) bool { return a*b != 6 || a+b != 5 }, 2},
		nemesis.Halves:         {names[:half], sameHalf, 2 * half * (half + 1)},
		nemesis.LeaderMinority: {names[1:half], sameHalf, 2 * half * (half + 1)},
		nemesis.Bridge:         {names[:1], func(a, b int) bool { return a == 1 || b == 1 || withN2(a) == withN2(b) }, 2 * half * half},
		nemesis.Ring:           {names, func(a, b int) bool { return slices.Contains([]byte(ring[a-1]), byte('0'+b)) }, n * (n - 1 - len(ring[0]))},
		nemesis.Star:           {names[2:3], func(a, b int) bool { return a == 3 || b == 3 }, (n - 1) * (n - 2)},
		nemesis.Chain:          {names, func(a, b int) bool { return a == b+1 || b == a+1 }, (n - 1) * (n - 2)},
		nemesis.Zones:          {nil, func(a, b int) bool { return a == 3 || b == 3 || (a == 1) == (b == 1) }, 2 * (n - 2)},
		nemesis.RandomGraph:    {nil, planned, -1},
	}
}

// testShapes plans for the first n nodes. The rest must be left alone.
func testShapes(r rig) {
	cut := r.reach(9000)
	for _, n := range []int{3, 5, 7} {
		names := trace.Uniform(n, "").Nodes
		zones := map[string][]string{"east": {"n1"}, "west": append([]string{"n2"}, names[3:]...)}
		for _, shape := range nemesis.Ring.Choices() {
			r.run(fmt.Sprint(shape, "-", n), func(r rig) {
				var effect nemesis.Aim
				planned := func(a, b int) bool { return !slices.Contains(effect.Links, link(names[a-1], names[b-1])) }
				c := shapeCases(n, planned)[nemesis.Shape(shape)]
				targets := nemesis.Targets{Cluster: nemesis.Cluster{Topology: trace.Uniform(n, ""), Zones: zones}}
				fault := testfault.New(r, "partition: {}")
				_, links := fault.Target()
				links.Shape, links.Node = nemesis.Shape(shape), c.node
				effect = must(targets.Aim(fault, nemesis.Moment{Leader: "n1", Seed: uint64(n)}))(r)
				var want []trace.Link
				for a, from := range names {
					for b, to := range names {
						if a != b && !c.reaches(a+1, b+1) {
							want = append(want, link(from, to))
						}
					}
				}
				if c.cuts >= 0 && len(want) != c.cuts {
					r.Errorf("%d links are cut, want %d", len(want), c.cuts)
				}

				heal := r.harm(nemesis.Harm{Drop: nemesis.DropAll}, effect.Links...)
				during := cut()
				r.wantCut(during, want...)
				r.wantConnections(during)
				r.prove()
				heal()
				r.wantCut(cut())
				r.wantConnections(nil)
				r.prove()
			})
		}
	}
}

func testPorts(r rig) {
	named, other := r.reach(9000), r.reach(9001)
	there, back := link("n1", "n2"), link("n3", "n4")
	r.harm(nemesis.Harm{Drop: nemesis.DropAll, Ports: []uint16{9000, echoPort}}, there, back)
	r.wantCut(named(), there, back)
	r.wantCut(other())
	r.wantConnections(named()) // the port is the destination of some, and the source of replies
	r.connect(there)
	r.prove()
}

func testClients(r rig) {
	cut := r.reach(9000)
	request, reply := link(trace.Clients, "n2"), link("n3", trace.Clients)
	client, server := r.connect(link(trace.Clients, "n3"))
	r.harm(nemesis.Harm{Drop: nemesis.DropAll}, request, reply)
	r.wantCut(cut(), request, reply)
	r.wantConnections(cut())
	r.prove()

	must(client.Write([]byte("put")))(r)
	eventually(r, "the request", func() bool { return len(waiting(r, server)) > 0 })
	must(server.Write([]byte("ok")))(r)
	r.wantSilence(client)
}

func testOverlap(r rig) {
	cut := r.reach(9000)
	a, shared, b := link("n1", "n2"), link("n1", "n3"), link("n4", "n1")
	healFirst := r.harm(nemesis.Harm{Drop: nemesis.DropAll}, shared, a)
	healSecond := r.harm(nemesis.Harm{Drop: nemesis.DropReject}, shared, b)
	r.wantCut(cut(), a, shared, b)
	r.prove()
	if c := healFirst(); c.Packets < 1 || c.Probes != 1 {
		r.Errorf("the first rule met a datagram and one probe, and counted %+v", c)
	}
	r.wantCut(cut(), shared, b)
	r.prove()
	if c := healSecond(); c.Packets < 1 || c.Probes != 1 {
		r.Errorf("the second rule met a datagram and one probe, and counted %+v", c)
	}
	r.wantCut(cut())
	r.prove()
}

// testManyRules needs more than one transaction and more than one listing.
func testManyRules(r rig) {
	cut := r.reach(9000)
	var heals []func() trace.Counter
	for port := range uint16(8) {
		heals = append(heals, r.harm(nemesis.Harm{Drop: nemesis.DropPayload, Ports: []uint16{9000 - port}}, r.links()...))
	}
	r.wantCut(cut(), r.links()...)
	r.prove()
	heals[0]()
	if left := cut(); len(left) > 0 {
		r.Errorf("still cut: %v", slices.Collect(maps.Keys(left)))
	}
	r.prove()
}
