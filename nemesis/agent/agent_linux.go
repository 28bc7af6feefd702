package agent

import (
	"fmt"
	"net"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis/internal/netfault"
)

// ServeAgent is the agent's life. It returns when the controller is gone.
func ServeAgent(conn *net.UnixConn) {
	var network *netfault.Network // set by the first order; the controller waits for it
	var guests guests
	var disks disks
	defer disks.liftAll()
	serve(conn, trace.Clients, func(order message) (answer message, err error) {
		var reading netfault.Reading
		switch order.Op {
		case opAttach:
			var hosts []netfault.Host
			for i, h := range order.Hosts {
				hosts = append(hosts, netfault.Host{Name: h.Name, Address: h.Address, Namespace: order.files[i]})
			}
			if err = buildNetwork(hosts); err != nil {
				return answer, fmt.Errorf("build the network (the kernel needs bridge and veth): %w", err)
			}
			network, err = netfault.Open(hosts)
		case opGuestStart, opGuestWait, opGuestSignal, opGuestPackets:
			return guests.handle(order)
		case opChange:
			reading, err = network.Change(order.Remove, order.Add)
		case opInspect:
			if answer.Inspection.Fates, err = network.Probe(order.Probes); err == nil {
				reading, err = network.Read()
			}
		default:
			return disks.handle(order)
		}
		answer.Inspection.Counters, answer.Inspection.Missing = reading.Counters, reading.Missing
		return answer, err
	})
}
