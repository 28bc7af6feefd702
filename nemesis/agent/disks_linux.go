package agent

import (
	"fmt"
	"sync"

	"github.com/rift-harness/rift/nemesis/internal/diskfault"
)

// disks are those that the agent serves. The agent never touches their mounts,
// and when it ends the kernel fails whatever still waits for them.
type disks struct {
	traps traps

	mu     sync.Mutex
	byNode map[string]*diskfault.Disk
}

func (ds *disks) of(order message) *diskfault.Disk {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if ds.byNode == nil {
		ds.byNode = map[string]*diskfault.Disk{}
	}
	if ds.byNode[order.Name] == nil && order.Op == opMount {
		ds.byNode[order.Name] = diskfault.New(order.Path)
	}
	return ds.byNode[order.Name]
}

func (ds *disks) handle(order message) (answer message, err error) {
	switch disk := ds.of(order); {
	case disk == nil:
		err = fmt.Errorf("the cluster was not created with a disk for %s", order.Name)
	case order.Op == opMount:
		err = disk.Mount(order.files[0])
	case order.Op == opPowerLoss:
		answer.Impact, err = disk.PowerLoss(order.On, order.Seed)
	case order.Op == opFlush:
		disk.Flush()
	case order.Op == opEvict:
		err = disk.Evict()
	case order.Op == opStall:
		disk.Stall(order.Fault, order.Stall)
	case order.Op == opUnstall:
		answer.Impact = disk.Unstall(order.Fault)
	case order.Op == opLift:
		disk.Lift(order.On)
	case order.Op == opArm, order.Op == opAwait, order.Op == opDisarm:
		return ds.traps.handle(order, disk)
	default:
		err = fmt.Errorf("the agent cannot %s", order.Op)
	}
	return answer, err
}

// liftAll lets the nodes' processes die.
func (ds *disks) liftAll() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	for _, disk := range ds.byNode {
		disk.Lift(true)
	}
}
