package cluster_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

const groupPort = 9100

// groupAddresses are a multicast group and the two broadcast addresses.
var groupAddresses = []netip.Addr{netip.MustParseAddr("239.1.1.1"), netip.MustParseAddr("10.77.0.255"), netip.MustParseAddr("255.255.255.255")}

// A group has a socket on each of three nodes, which hears all the group addresses.
type group struct {
	rig
	sockets map[string]*net.UDPConn
}

func (r rig) group() group {
	g := group{r, map[string]*net.UDPConn{}}
	for _, node := range r.nodes[:3] {
		g.sockets[node] = r.mailbox(node, groupPort)
		control(r, g.sockets[node], func(fd int) error {
			return errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BROADCAST, 1),
				unix.SetsockoptIPMreq(fd, unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP, &unix.IPMreq{Multiaddr: groupAddresses[0].As4()}))
		})
	}
	return g
}

// wantCopies has each node send a datagram to each group address. One copy of
// each must cross every link, except where copies gives another number.
func (g group) wantCopies(copies map[trace.Link]int) {
	g.Helper()
	for from, socket := range g.sockets {
		for _, address := range groupAddresses {
			must(socket.WriteToUDPAddrPort([]byte(from), netip.AddrPortFrom(address, groupPort)))(g)
		}
	}
	for to, socket := range g.sockets {
		var want, got []string
		for _, from := range g.nodes[:3] {
			count, harmed := copies[link(from, to)]
			if !harmed {
				count = 1
			}
			want = append(want, slices.Repeat([]string{from}, count*len(groupAddresses))...)
		}
		eventually(g, "the datagrams for "+to, func() bool {
			got = append(got, waiting(g, socket)...)
			return len(got) >= len(want)
		})
		if slices.Sort(got); !slices.Equal(got, want) {
			g.Errorf("%s heard %v, want %v", to, got, want)
		}
	}
}

func testMulticast(r rig) {
	g, cut := r.group(), link("n1", "n2")
	// An earlier rule that queues the link's packets must not let them skip the cut.
	r.harm(nemesis.Harm{Hold: 100, Delay: time.Millisecond}, cut)
	for _, drop := range []nemesis.Drop{nemesis.DropAll, nemesis.DropPayload, nemesis.DropReject, nemesis.DropSilent} {
		heal := r.harm(nemesis.Harm{Drop: drop}, cut)
		g.wantCopies(map[trace.Link]int{cut: 0})
		heal()
	}
	r.harm(nemesis.Harm{Drop: nemesis.DropAll, Ports: []uint16{groupPort + 1}}, cut)
	heal := r.harm(nemesis.Harm{Drop: nemesis.DropAll, Ports: []uint16{groupPort}}, cut)
	g.wantCopies(map[trace.Link]int{cut: 0})
	r.prove()
	if c := heal(); c.Packets != 3 || c.Probes != 1 {
		r.Errorf("the cut met three datagrams and one probe, and counted %+v", c)
	}
	g.wantCopies(nil)
}

func testDegradedMulticast(r rig) {
	g, lossy, doubling := r.group(), link("n1", "n2"), link("n2", "n3")
	heal := r.harm(nemesis.Harm{Loss: 100, Ports: []uint16{groupPort}}, lossy)
	r.harm(nemesis.Harm{Duplicate: 100}, doubling)
	for range 2 { // the second round would show a copy of the first that went astray
		g.wantCopies(map[trace.Link]int{lossy: 0, doubling: 2})
	}
	r.prove() // its probes queue behind the datagrams
	if c := heal(); c.Lost != 6 {
		r.Errorf("the link lost six datagrams, and counted %+v", c)
	}
}

// No rule would stop IPv6, so nodes must have no such address but loopback's.
func testNoIPv6(r rig) {
	check(r, r.Run("n1", cluster.Command{Binary: must(os.Executable())(r), Env: []string{addressesVariable + "=1"}}, patience))
}

const addressesVariable = "RIFT_TEST_ADDRESSES"

// onlyIPv4 runs inside a node.
func onlyIPv4() error {
	addresses, err := net.InterfaceAddrs()
	for _, address := range addresses {
		if ip := address.(*net.IPNet).IP; ip.To4() == nil && !ip.IsLoopback() {
			return fmt.Errorf("the node has the address %v", ip)
		}
	}
	return err
}
