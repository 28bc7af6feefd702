package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis/internal/diskfault"
)

// disks are those that the agent serves. The agent never touches their mounts,
// and when it ends the kernel fails whatever still waits for them.
type disks struct {
	traps traps

	mu     sync.Mutex
	byNode map[string]*nodeDisks
}

// nodeDisks are a node's data directories. They share one gate, as directories
// of one disk would.
type nodeDisks struct {
	gate   diskfault.Gate
	byPath map[string]*diskfault.Disk
}

// of returns a node's gate and its disks in order of path, and makes the one that
// an order mounts.
func (ds *disks) of(order message) (gate *diskfault.Gate, all []*diskfault.Disk) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if ds.byNode == nil {
		ds.byNode = map[string]*nodeDisks{}
	}
	if ds.byNode[order.Name] == nil {
		ds.byNode[order.Name] = &nodeDisks{byPath: map[string]*diskfault.Disk{}}
	}
	n := ds.byNode[order.Name]
	if order.Op == opMount && n.byPath[order.Path] == nil {
		n.byPath[order.Path] = diskfault.New(order.Path, &n.gate)
	}
	for _, path := range slices.Sorted(maps.Keys(n.byPath)) {
		if order.Op != opMount || path == order.Path {
			all = append(all, n.byPath[path])
		}
	}
	return &n.gate, all
}

func (ds *disks) handle(order message) (answer message, err error) {
	switch gate, all := ds.of(order); {
	case len(all) == 0:
		err = fmt.Errorf("the cluster was not created with a disk for %s", order.Name)
	case order.Op == opMount:
		err = all[0].Mount(order.files[0])
	case order.Op == opPowerLoss:
		answer.Impact, err = losePower(all, order)
	case order.Op == opFlush:
		for _, disk := range all {
			disk.Flush()
		}
	case order.Op == opEvict:
		for _, disk := range all {
			err = errors.Join(err, disk.Evict())
		}
	case order.Op == opStall:
		gate.Stall(order.Fault, order.Stall)
	case order.Op == opUnstall:
		answer.Impact = gate.Unstall(order.Fault)
	case order.Op == opLift:
		gate.Lift(order.On)
	case order.Op == opArm, order.Op == opAwait, order.Op == opDisarm:
		return ds.traps.handle(order, gate)
	default:
		err = fmt.Errorf("the agent cannot %s", order.Op)
	}
	return answer, err
}

func losePower(all []*diskfault.Disk, order message) (sum trace.Impact, err error) {
	var texts []string
	for _, disk := range all {
		impact, failure := disk.PowerLoss(order.On, order.Seed)
		sum.Met, texts, err = max(sum.Met, impact.Met), append(texts, impact.Text), errors.Join(err, failure)
	}
	sum.Text = strings.Join(slices.Compact(texts), ", and in another volume ")
	return sum, err
}

// liftAll lets the nodes' processes die.
func (ds *disks) liftAll() {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	for _, n := range ds.byNode {
		n.gate.Lift(true)
	}
}
