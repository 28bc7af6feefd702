package netfault

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/nemesis"
)

// A probe is a hand-made TCP segment, so it meets the same rules as the
// store's own, whether or not the store is up. Source port 0 sets it apart,
// its sequence number names it, and the receiver's TCP drops it unanswered
// because it is a reset for no connection.
const (
	tcpHeader = 20
	tcpReset  = 0x04
)

// probeWait is how long a probe that left may take to arrive. Nearly all have
// arrived when the call that sends them returns.
const probeWait = 2 * time.Second

// A probeSocket sends a host's probes, and receives those of others.
type probeSocket int

func openProbeSocket(namespace int) (probeSocket, error) {
	fd, err := rawSocket(namespace, unix.IPPROTO_TCP)
	if err != nil {
		return 0, err
	}
	onlyProbes := assemble(
		bpf.LoadMemShift{Off: 0},
		bpf.LoadIndirect{Off: 0, Size: 2},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipFalse: 1},
		bpf.RetConstant{Val: 128},
		bpf.RetConstant{Val: 0},
	)
	program := unix.SockFprog{Len: uint16(len(onlyProbes)), Filter: &onlyProbes[0]}
	return probeSocket(fd), unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program)
}

func rawSocket(namespace, protocol int) (fd int, err error) {
	err = within(namespace, func() (err error) {
		fd, err = unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, protocol)
		return err
	})
	return fd, err
}

func (s probeSocket) send(to netip.Addr, p nemesis.Probe, id uint32) error {
	segment := make([]byte, tcpHeader, tcpHeader+1)
	binary.BigEndian.PutUint16(segment[2:], p.Port)
	binary.BigEndian.PutUint32(segment[4:], id)
	segment[tcpLength], segment[tcpFlags] = tcpHeader/4<<4, tcpReset
	if !p.Bare {
		segment = append(segment, 0)
	}
	return unix.Sendto(int(s), segment, 0, &unix.SockaddrInet4{Addr: to.As4()})
}

// receive returns the id of a probe that has arrived, if there is one.
func (s probeSocket) receive() (uint32, bool) {
	var buf [128]byte
	for {
		n, _, err := unix.Recvfrom(int(s), buf[:], unix.MSG_DONTWAIT)
		if err != nil {
			return 0, false
		}
		if p := parsePacket(buf[:n]); p.isProbe {
			return p.probe, true
		}
	}
}

// Probe sends the probes, and returns what became of each.
func (n *Network) Probe(probes []nemesis.Probe) ([]nemesis.Fate, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	fates := make([]nemesis.Fate, 0, len(probes))
	// One probe for each link at a time fits the receivers' buffers.
	for round := range slices.Chunk(probes, len(n.hosts)*(len(n.hosts)-1)) {
		some, err := n.probeRound(round)
		if err != nil {
			return nil, err
		}
		fates = append(fates, some...)
	}
	return fates, nil
}

func (n *Network) probeRound(probes []nemesis.Probe) ([]nemesis.Fate, error) {
	fates := make([]nemesis.Fate, len(probes))
	travelling, doomed := map[uint32]int{}, doomedProbes{}
	for i, p := range probes {
		n.lastProbe++
		switch err := n.hosts[p.From].probes.send(n.hosts[p.To].Address, p, n.lastProbe); {
		case errors.Is(err, unix.EPERM): // how the kernel reports a drop in OUTPUT
			fates[i] = nemesis.Blocked
			if at := slices.IndexFunc(n.rules, func(r *rule) bool { return r.Drop.AtSender() && r.Catches(p) }); at >= 0 {
				n.rules[at].probes++
			}
		case err != nil:
			return nil, fmt.Errorf("send a test packet on %v: %w", p.Link, err)
		default:
			fates[i] = nemesis.Vanished
			travelling[n.lastProbe] = i
			doomed.add(n.rules, p, n.lastProbe)
		}
	}
	// Counting tries, not time, keeps a stalled machine from losing probes.
	const nap = 200 * time.Microsecond
	for try := 0; len(travelling) > 0 && try < int(probeWait/time.Millisecond); try++ {
		if try > 0 {
			time.Sleep(min(time.Duration(try)*nap, time.Millisecond))
		}
		// The counters are read first, so a probe that was counted and then let in is seen to arrive.
		dropped, err := doomed.dropped(n.hosts)
		if err != nil {
			return nil, err
		}
		for _, h := range n.hosts {
			for id, ok := h.probes.receive(); ok; id, ok = h.probes.receive() {
				if i, ours := travelling[id]; ours {
					delete(travelling, id)
					fates[i] = nemesis.Passed
					if h.shaper != nil && h.shaper.sawProbe(id) {
						fates[i] = nemesis.Degraded
					}
				}
			}
		}
		for _, id := range dropped {
			if i, missing := travelling[id]; missing {
				delete(travelling, id)
				fates[i] = nemesis.Dropped
			}
		}
	}
	return fates, nil
}

// A packet is what Rift needs to know of an IPv4 packet.
type packet struct {
	source, destination         netip.Addr
	sourcePort, destinationPort uint16
	isProbe                     bool
	probe                       uint32
}

func parsePacket(data []byte) packet {
	if len(data) < ipDestination+4 {
		return packet{}
	}
	p := packet{
		source:      netip.AddrFrom4([4]byte(data[ipSource:])),
		destination: netip.AddrFrom4([4]byte(data[ipDestination:])),
	}
	protocol, header := data[ipProtocol], int(data[0]&0xf)*4
	if (protocol == unix.IPPROTO_TCP || protocol == unix.IPPROTO_UDP) && len(data) >= header+8 {
		p.sourcePort = binary.BigEndian.Uint16(data[header:])
		p.destinationPort = binary.BigEndian.Uint16(data[header+2:])
		p.isProbe = protocol == unix.IPPROTO_TCP && p.sourcePort == 0
		p.probe = binary.BigEndian.Uint32(data[header+4:])
	}
	return p
}
