package agent

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis/internal/netfault"
)

func mac(h netfault.Host) net.HardwareAddr { return append([]byte{2, 0}, h.Address.AsSlice()...) }

// buildNetwork joins the nodes to a bridge on the clients' host, which is this
// one. No link leads anywhere else.
func buildNetwork(hosts []netfault.Host) error {
	here, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer here.Close()
	clients := hosts[slices.IndexFunc(hosts, func(h netfault.Host) bool { return h.Name == trace.Clients })]
	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "eth0", HardwareAddr: mac(clients), TxQLen: -1}}
	if err := here.LinkAdd(bridge); err != nil {
		return err
	}
	for _, h := range hosts {
		if h.Name == trace.Clients {
			continue
		}
		err := here.LinkAdd(&netlink.Veth{
			LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprint("node", h.Address.As4()[3]), MasterIndex: bridge.Index, Flags: net.FlagUp, TxQLen: -1},
			PeerName:  "eth0", PeerHardwareAddr: mac(h), PeerNamespace: netlink.NsFd(h.Namespace), PeerTxQLen: -1,
		})
		if err == nil {
			err = configure(h, hosts)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	return configure(clients, hosts)
}

// noLinkLocal is IN6_ADDR_GEN_MODE_NONE.
const noLinkLocal = 1

// groups are the multicast addresses and the broadcast one. A host has no
// default route, so without routes to these a store could not send to them.
var groups = []*net.IPNet{
	{IP: net.IPv4(224, 0, 0, 0), Mask: net.CIDRMask(4, 32)},
	{IP: net.IPv4bcast, Mask: net.CIDRMask(32, 32)},
}

// configure brings a host's devices up. Its neighbours are entered for good,
// because the kernel's limit on learnt ones is shared by all namespaces and by
// default fits 32 nodes.
func configure(host netfault.Host, hosts []netfault.Host) error {
	h, err := netlink.NewHandleAt(netns.NsHandle(host.Namespace), unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer h.Close()
	var device netlink.Link
	for _, name := range []string{"lo", "eth0"} {
		if device, err = h.LinkByName(name); err != nil {
			return err
		}
		// The rules are for IPv4, so a link-local IPv6 address would be a way around
		// every one of them. Loopback keeps its ::1, and a kernel may have no IPv6.
		if name != "lo" {
			if err := h.LinkSetIP6AddrGenMode(device, noLinkLocal); err != nil && !errors.Is(err, unix.EAFNOSUPPORT) {
				return err
			}
		}
		if err := h.LinkSetUp(device); err != nil {
			return err
		}
	}
	if err := h.AddrAdd(device, &netlink.Addr{IPNet: &net.IPNet{IP: host.Address.AsSlice(), Mask: net.CIDRMask(24, 32)}}); err != nil {
		return err
	}
	for _, group := range groups {
		if err := h.RouteAdd(&netlink.Route{LinkIndex: device.Attrs().Index, Dst: group, Scope: netlink.SCOPE_LINK}); err != nil {
			return err
		}
	}
	for _, other := range hosts {
		if other.Name == host.Name {
			continue
		}
		err := h.NeighAdd(&netlink.Neigh{LinkIndex: device.Attrs().Index, State: netlink.NUD_PERMANENT, IP: other.Address.AsSlice(), HardwareAddr: mac(other)})
		if err != nil {
			return err
		}
	}
	return nil
}
