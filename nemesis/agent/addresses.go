package agent

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
)

// Address returns a host's address: the clients are host 1 of the subnet, and
// the nodes count from 11.
func Address(spec cluster.Spec, host string) netip.Addr {
	number := 11 + slices.Index(spec.Nodes, host)
	if host == trace.Clients {
		number = 1
	}
	return netip.AddrFrom4([4]byte{10, 77, 0, byte(number)})
}

// names returns the address of each name that a node goes by. One that several
// share is the first one's.
func names(spec cluster.Spec) map[string]netip.Addr {
	all := map[string]netip.Addr{}
	for _, node := range slices.Backward(spec.Nodes) {
		for _, name := range append([]string{node}, spec.Hosts[node].Aliases...) {
			all[strings.ToLower(name)] = Address(spec, node)
		}
	}
	return all
}

// HostsFile returns the /etc/hosts by which a node finds the others.
func HostsFile(spec cluster.Spec) string {
	text := "127.0.0.1 localhost\n::1 localhost\n"
	for _, node := range spec.Nodes {
		text += fmt.Sprintln(Address(spec, node), strings.Join(append([]string{node}, spec.Hosts[node].Aliases...), " "))
	}
	return text
}
