package harness

import "github.com/rift-harness/rift/nemesis"

// This file is how a fault is aimed in a store with several Raft groups.

// groupFor returns the group that a step is aimed by: its entry's, or else the
// first. For a fault that chaos drew it is any, so that all get their share.
func (in *injector) groupFor(step nemesis.Step) string {
	names := in.d.monitor.names()
	switch {
	case step.Entry.Group != "":
		return step.Entry.Group
	case in.d.variant.BestEffort:
		return names[step.Seed%uint64(len(names))]
	}
	return names[0]
}

// recordedGroup is the occurrence's group, unless the store has no other.
func (o *occurrence) recordedGroup() string {
	if len(o.in.d.monitor.names()) == 1 {
		return ""
	}
	return o.group
}

// concerns reports whether a notice is about the occurrence's group, or about none.
func (o *occurrence) concerns(n notice) bool { return n.group == "" || n.group == o.group }

// amongGroup makes selectors go by the group's members. The injector must be locked.
func (o *occurrence) amongGroup() (restore func()) {
	return o.in.targets.Among(o.in.d.monitor.members(o.group, o.in.d.variant.Cluster.Voters))
}
