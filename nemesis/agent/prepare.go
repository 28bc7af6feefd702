package agent

import (
	"fmt"
	"slices"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis/internal/diskfault"
)

// This file prepares nodes for their programs, and for orders on their disks and clocks.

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
		if keeper.line.release(namespace.files); err != nil {
			return err
		}
	}
	return nil
}

// FUSEDevice is what the agent needs to serve disks.
const FUSEDevice = diskfault.Device

// Settings hold for all of a keeper's programs.
type Settings struct {
	User       string   `json:",omitempty"`
	Groups     []string `json:",omitempty"` // beside the user's own
	StopSignal string   `json:",omitempty"` // a name, with or without SIG, or a number
	// AsDocker leaves the home, the working directory and the owner of the data
	// directories as Docker would have them.
	AsDocker bool `json:",omitempty"`
}

// HomeVariable is set for a keeper whose programs are to keep its HOME.
const HomeVariable = "RIFT_KEEP_HOME"

// configure gives every keeper the settings that hold for all of its programs.
func (c *remote) configure() error {
	for _, name := range c.Spec.Nodes {
		for _, slot := range c.Nodes[name].Slots {
			if _, err := slot.Keeper.ask(message{Op: opConfigure, Settings: slot.Settings}); err != nil {
				return &cluster.HostError{Node: name, Setting: "user", Err: err}
			}
		}
	}
	return nil
}

// seed gives a node's empty data directories what Docker would put in new
// volumes. Docker cannot do that itself: a tmpfs forgets it before the container
// starts, a served disk hides it, and a wipe needs it again.
func (c *remote) seed(name string) error {
	node := c.Nodes[name]
	if node.Seed == nil || node.seeded.Swap(true) {
		return nil
	}
	archives, err := node.Seed()
	for dir, archive := range archives {
		if err == nil {
			_, err = c.unstalled(name, message{Op: opSeed, Path: dir, Archive: archive})
		}
	}
	if err == nil && c.Spec.Disks {
		_, err = c.Agent.ask(message{Op: opFlush, Name: name})
	}
	if err != nil {
		return fmt.Errorf("fill the volumes of %s: %w", name, err)
	}
	return nil
}
