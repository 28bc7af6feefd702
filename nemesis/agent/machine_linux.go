package agent

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis/internal/breakpoint"
	"github.com/rift-harness/rift/nemesis/internal/clockfault"
	"github.com/rift-harness/rift/nemesis/internal/diskfault"
)

// This file prepares nodes for orders on their disks and clocks.

// FUSEDevice is what the agent needs to serve disks.
const FUSEDevice = diskfault.Device

// Supports is [cluster.Runtime.Supports], for a runtime whose user needs that
// access to the FUSE device.
func Supports(spec cluster.Spec, access uint32, remedy string) error {
	if spec.Disks {
		if err := unix.Access(diskfault.Device, access); err != nil {
			return fmt.Errorf("power-loss, disk-stall and disk events need %s (%w): %s", diskfault.Device, err, remedy)
		}
	}
	if spec.Functions {
		if err := breakpoint.Available(); err != nil {
			return err
		}
	}
	if spec.Clocks {
		return clockfault.Available()
	}
	return nil
}

func (n *Node) keepers() (all []*Peer) {
	for _, slot := range n.Slots {
		all = append(all, slot.Keeper)
	}
	return slices.Compact(all)
}

// watch has a node's keepers watch the store's files, if the cluster needs that.
func (c *remote) watch(node *Node) error {
	if !c.Spec.Watched() {
		return nil
	}
	for _, keeper := range node.keepers() {
		if _, err := keeper.ask(message{Op: opWatch, On: c.Spec.Disks}); err != nil {
			return err
		}
	}
	return nil
}

// mount has the agent serve the node's disk, if it has one, where that keeper is.
func (c *remote) mount(node string, keeper *Peer) error {
	if !c.Spec.Disks {
		return nil
	}
	for _, dir := range c.Nodes[node].DataDirs {
		namespace, err := keeper.ask(message{Op: opMounts})
		if err == nil {
			_, err = c.Agent.ask(message{Op: opMount, Name: node, Path: dir, files: namespace.files})
		}
		if closeAll(namespace.files); err != nil {
			return err
		}
	}
	return nil
}
