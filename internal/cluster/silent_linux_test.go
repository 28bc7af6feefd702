package cluster_test

import (
	"slices"

	"github.com/rift-harness/rift/nemesis"
)

func testSilent(r rig) {
	const port = 9200
	cut, there, here := link("n1", "n2"), r.mailbox("n2", port), r.mailbox("n1", port)
	// The second cut hides behind the first on one port, and a third blocks another at the sender.
	healPort := r.harm(nemesis.Harm{Drop: nemesis.DropSilent, Ports: []uint16{port}}, cut)
	healRest := r.harm(nemesis.Harm{Drop: nemesis.DropSilent}, cut)
	healSender := r.harm(nemesis.Harm{Drop: nemesis.DropAll, Ports: []uint16{port + 1}}, cut)
	for range 3 {
		if !r.send(here, "n2", port, []byte("lost")) {
			r.Error("the sender was told of a silent cut")
		}
		r.prove()
	}
	r.send(there, "n1", port, []byte("back"))
	eventually(r, "a datagram in the other direction", func() bool { return slices.Contains(waiting(r, here), "back") })
	if c := healPort(); c.Packets != 3 || c.Probes != 3 {
		r.Errorf("the first cut met three datagrams and three probes, and counted %+v", c)
	}
	if rest, sender := healRest(), healSender(); rest.Probes != 3 || sender.Probes != 3 {
		r.Errorf("the other cuts met three probes each, and counted %+v and %+v", rest, sender)
	}
	r.prove()
	r.send(here, "n2", port, []byte("healed"))
	var got []string
	eventually(r, "a datagram after the heal", func() bool {
		got = append(got, waiting(r, there)...)
		return len(got) > 0
	})
	if !slices.Equal(got, []string{"healed"}) {
		r.Errorf("the receiver got %q", got)
	}
}
