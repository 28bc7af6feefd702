package system

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rift-harness/rift/workloads"
)

// MaxGroups bounds the Raft groups of a node, each of which is sampled 40 times a second.
const MaxGroups = 64

// A Group is one of the Raft groups that Rift deals the keys out to.
type Group struct {
	// Ports says which port stands for which in this group, both by name.
	Ports map[string]string `json:"ports,omitempty"`
}

// GroupNames returns the names of the file's groups, in order.
func (s *System) GroupNames() []string { return slices.Sorted(maps.Keys(s.Groups)) }

// In returns the system as one of its groups has it. Any other name changes nothing.
func (s *System) In(group string) *System {
	in := *s
	in.Ports = maps.Clone(s.Ports)
	for name, other := range s.Groups[group].Ports {
		in.Ports[name] = s.Ports[other]
	}
	return &in
}

// Shards returns what the client of a node needs for each of the file's groups.
func (s *System) Shards(n Node) (all []workloads.Shard, _ error) {
	for _, n.Group = range s.GroupNames() {
		in := s.In(n.Group)
		n.Ports = in.Ports
		options, err := s.ClientOptions(n)
		if err != nil {
			return nil, err
		}
		all = append(all, workloads.Shard{Name: n.Group, Address: in.Endpoint(n, s.Client.Port), Ports: in.Ports, Options: options})
	}
	return all, nil
}

// ForeignPorts returns, for each group, the ports that only other groups use.
func (s *System) ForeignPorts() map[string][]uint16 {
	own, all := map[string][]uint16{}, []uint16{}
	for group := range s.Groups {
		in := s.In(group)
		for _, other := range s.Groups {
			for name := range other.Ports {
				own[group], all = append(own[group], in.Ports[name]), append(all, in.Ports[name])
			}
		}
	}
	foreign := map[string][]uint16{}
	for group, ports := range own {
		foreign[group] = slices.DeleteFunc(slices.Clone(all), func(port uint16) bool { return slices.Contains(ports, port) })
	}
	return foreign
}

// StatusByGroup reports whether the status is read once for each of the file's groups.
func (s *System) StatusByGroup() bool {
	return len(s.Groups) > 0 && s.Status != nil && s.Status.Groups == nil
}

func (s *System) validateGroups() error {
	if len(s.Groups) == 1 || len(s.Groups) > MaxGroups {
		return s.ErrorAt(fmt.Errorf("groups lists from 2 to %d", MaxGroups), "groups")
	}
	if several := len(s.Groups) > 0 || (s.Status != nil && s.Status.Groups != nil); several && s.Client.Route == workloads.Primary {
		return s.ErrorAt(errors.New("a store with several groups has no one primary: use `route: all`"), "client", "route")
	}
	for _, group := range s.GroupNames() {
		if group == "" {
			return s.ErrorAt(errors.New("a group needs a name"), "groups")
		}
		for name, other := range s.Groups[group].Ports {
			if s.Ports[name] == 0 || s.Ports[other] == 0 {
				return s.ErrorAt(fmt.Errorf("%q and %q must both be named in ports", name, other), "groups", group, "ports", name)
			}
		}
	}
	return nil
}

// validateGroupsDiffer refuses a status that would show one group under every name.
func (s *System) validateGroupsDiffer() error {
	if st := s.Status; s.StatusByGroup() && (st.Term != nil || st.Role != nil) {
		ports := map[uint16]bool{}
		for group := range s.Groups {
			ports[s.In(group).Port(st.Port)] = true
		}
		samePage := st.Uses((*Field).InPage) && len(st.Command) == 0 && len(ports) < len(s.Groups)
		if samePage || st.Uses(func(f *Field) bool { return f.Log != "" }) {
			return s.ErrorAt(errors.New("this status is the same for every group: give each group its own port for the page, or divide the page with `status.groups`"), "status")
		}
	}
	return nil
}
