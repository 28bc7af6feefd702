package netfault

import (
	"fmt"
	"slices"

	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/nemesis"
)

// A silent cut tells the sender nothing, and that a probe did not arrive shows
// nothing either. So just before the entries that drop stands one that only
// counts probes. They go on to meet the same entries as the store's packets.

// countProbes is that entry: `-s FROM -p tcp --sport 0`, with the rule's ports.
func (r *rule) countProbes() []expr.Any {
	exprs := append(r.matchPeer(), matchPorts(unix.IPPROTO_TCP, r.Ports)...)
	for _, x := range exprs {
		if match, ok := x.(*expr.Match); ok && match.Name == "tcp" {
			match.Info = &xt.Tcp{SrcPorts: [2]uint16{0, 0}, DstPorts: [2]uint16{0, 0xffff}}
		}
	}
	return append(exprs, &expr.Counter{})
}

// doomedProbes has the ids of the probes that are on their way to each silent cut.
type doomedProbes map[*rule][]uint32

func (d doomedProbes) add(rules []*rule, p nemesis.Probe, id uint32) {
	if at := slices.IndexFunc(rules, func(r *rule) bool { return r.Drop == nemesis.DropSilent && r.Catches(p) }); at >= 0 {
		d[rules[at]] = append(d[rules[at]], id)
	}
}

// dropped takes out and returns the probes of each cut that has counted all of its own.
func (d doomedProbes) dropped(hosts map[string]*host) (ids []uint32, err error) {
	listings := map[string]map[string][]entry{} // by host
	for r, sent := range d {
		if listings[r.To] == nil {
			if listings[r.To], err = hosts[r.To].firewall.list([]*rule{r}); err != nil {
				return nil, fmt.Errorf("firewall of %s: %w", r.To, err)
			}
		}
		var probes, drops uint64
		for _, e := range listings[r.To][r.comment()] {
			if e.onlyCounts {
				probes += e.packets
			} else {
				drops += e.packets
			}
		}
		if probes >= r.probes+uint64(len(sent)) && drops >= probes {
			r.probes, ids = probes, append(ids, sent...)
			delete(d, r)
		}
	}
	return ids, nil
}
