// Package netfault applies the nemesis's rules to network namespaces from
// outside, and measures the result with real packets. Its caller needs
// CAP_NET_ADMIN, CAP_NET_RAW and CAP_SYS_ADMIN over those namespaces. Of Rift
// it imports only nemesis and checker/trace.
//
// A cut is an iptables rule in the sender's OUTPUT chain. A multicast or
// broadcast leaves its sender once for all receivers, so a second rule drops
// those at the receiver. A silent cut is wholly in the receiver's INPUT chain,
// since a drop in OUTPUT makes a UDP sender's call fail.
//
// A degraded link is an NFQUEUE rule in the receiver's INPUT chain: a packet
// dropped or held at the sender would be reported to its TCP, which would then
// not behave as it does on a bad network.
package netfault

import (
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"sync"

	"github.com/vishvananda/netns"
	"golang.org/x/sync/errgroup"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// A Host is a network namespace with one address.
type Host struct {
	Name      string
	Address   netip.Addr
	Namespace int // an open descriptor
}

// A Network holds the rules of a set of hosts. Its sockets live as long as
// the process.
type Network struct {
	mu        sync.Mutex
	hosts     map[string]*host
	rules     []*rule // in the order the kernel tries them
	lastProbe uint32
}

type host struct {
	Host
	firewall *firewall
	probes   probeSocket
	shaper   *shaper // made for the first degraded link into this host
	acking   bool    // since the first cut of its payload
}

// A rule is a rule in force.
type rule struct {
	nemesis.Rule
	source, destination netip.Addr
	probes              uint64 // how many of the kernel's count were ours
	shaping                    // if it degrades
}

// Open prepares the hosts' firewalls.
func Open(hosts []Host) (*Network, error) {
	n := &Network{hosts: map[string]*host{}}
	for _, spec := range hosts {
		h := &host{Host: spec}
		var err error
		if h.firewall, err = openFirewall(spec); err != nil {
			return nil, fmt.Errorf("open the firewall of %s (the kernel needs nf_tables): %w", h.Name, err)
		}
		if h.probes, err = openProbeSocket(h.Namespace); err != nil {
			return nil, fmt.Errorf("open a raw socket in %s: %w", h.Name, err)
		}
		n.hosts[h.Name] = h
	}
	return n, nil
}

// A Reading is what the kernel says of some rules.
type Reading struct {
	Counters []trace.Counter
	Missing  []nemesis.Rule
}

// merge adds another host's reading. A cut has entries at both ends of its link.
func (r *Reading) merge(other Reading) {
	for _, c := range other.Counters {
		if i := slices.IndexFunc(r.Counters, func(o trace.Counter) bool { return o.ID == c.ID && o.Link == c.Link }); i >= 0 {
			r.Counters[i].Packets += c.Packets
			r.Counters[i].Probes += c.Probes
		} else {
			r.Counters = append(r.Counters, c)
		}
	}
	for _, m := range other.Missing {
		if !slices.ContainsFunc(r.Missing, func(o nemesis.Rule) bool { return o.ID == m.ID && o.Link == m.Link }) {
			r.Missing = append(r.Missing, m)
		}
	}
}

// Change removes the rules that have one of the IDs, and adds others, in one
// transaction for each host that has few. It returns the removed rules' last
// reading.
func (n *Network) Change(remove []int, add []nemesis.Rule) (Reading, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var old, fresh []*rule
	n.rules = slices.DeleteFunc(n.rules, func(r *rule) bool {
		gone := slices.Contains(remove, r.ID)
		if gone {
			old = append(old, r)
		}
		return gone
	})
	for _, r := range add {
		fresh = append(fresh, &rule{Rule: r, source: n.hosts[r.From].Address, destination: n.hosts[r.To].Address})
	}
	n.rules = append(n.rules, fresh...)

	return n.eachHost(func(h *host) (Reading, error) {
		old, fresh := h.holds(old), h.holds(fresh)
		// The old rules stop counting before their last reading.
		if err := h.shape(old, fresh); err != nil {
			return Reading{}, err
		}
		reading, entries, err := h.read(old)
		if err == nil {
			err = h.keepAcking(fresh)
		}
		if err == nil {
			err = h.firewall.change(entries, fresh)
		}
		return reading, err
	})
}

// Read returns the reading of every rule in force.
func (n *Network) Read() (Reading, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.eachHost(func(h *host) (Reading, error) {
		if err := h.countOverflow(); err != nil {
			return Reading{}, err
		}
		reading, _, err := h.read(h.holds(n.rules))
		return reading, err
	})
}

// eachHost runs do for all hosts at once, and joins their readings.
func (n *Network) eachHost(do func(*host) (Reading, error)) (Reading, error) {
	var (
		group errgroup.Group
		mu    sync.Mutex
		all   Reading
	)
	for _, h := range n.hosts {
		group.Go(func() error {
			reading, err := do(h)
			if err != nil {
				return fmt.Errorf("firewall of %s: %w", h.Name, err)
			}
			mu.Lock()
			defer mu.Unlock()
			all.merge(reading)
			return nil
		})
	}
	err := group.Wait()
	slices.SortFunc(all.Counters, func(a, b trace.Counter) int {
		return slices.Compare([]string{a.From, a.To}, []string{b.From, b.To})
	})
	return all, err
}

// holds returns those of the rules that belong in this host's firewall.
func (h *host) holds(rules []*rule) []*rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool { return h.firewall.chains(r) == nil })
}

// read finds the rules in the kernel, and returns their entries there too.
func (h *host) read(rules []*rule) (reading Reading, found []entry, err error) {
	listed, err := h.firewall.list(rules)
	if err != nil {
		return Reading{}, nil, err
	}
	for _, r := range rules {
		entries := listed[r.comment()]
		if len(entries) != len(h.firewall.entries(r)) {
			reading.Missing = append(reading.Missing, r.Rule)
		}
		var c trace.Counter
		if r.Drop == "" {
			c = h.shaper.counter(r) // the kernel counts a burst as one packet
		} else {
			for _, e := range entries {
				if !e.onlyCounts {
					c.Packets += e.packets
				}
			}
			if h.Name == r.From || r.Drop == nemesis.DropSilent {
				c.Probes = min(r.probes, c.Packets)
				c.Packets -= c.Probes
			}
		}
		c.Link, c.ID, c.Rule = r.Link, r.ID, r.String()
		reading.Counters = append(reading.Counters, c)
		found = append(found, entries...)
	}
	return reading, found, nil
}

// shape tells the host's shaper of the degrading rules among these.
func (h *host) shape(old, fresh []*rule) (err error) {
	if err := h.countOverflow(); err != nil {
		return err
	}
	fresh = slices.DeleteFunc(slices.Clone(fresh), func(r *rule) bool { return r.Drop != "" })
	if h.shaper == nil && len(fresh) > 0 {
		if h.shaper, err = openShaper(h.Host); err != nil {
			return fmt.Errorf("open a packet queue (the kernel needs nfnetlink_queue): %w", err)
		}
	}
	if h.shaper != nil {
		h.shaper.change(old, fresh)
	}
	return nil
}

func (h *host) countOverflow() error {
	if h.shaper == nil {
		return nil
	}
	if err := h.shaper.countOverflow(); err != nil {
		return fmt.Errorf("count the packet queue's drops: %w", err)
	}
	return nil
}

func (h *host) keepAcking(fresh []*rule) error {
	if h.acking || !slices.ContainsFunc(fresh, func(r *rule) bool { return r.Drop == nemesis.DropPayload && r.From == h.Name }) {
		return nil
	}
	if err := startAcker(h.Namespace); err != nil {
		return fmt.Errorf("open a packet log (the kernel needs nfnetlink_log): %w", err)
	}
	h.acking = true
	return nil
}

// within runs do inside a network namespace, on a thread that ends with it.
func within(namespace int, do func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := netns.Set(netns.NsHandle(namespace))
		if err == nil {
			err = do()
		}
		result <- err
	}()
	return <-result
}
