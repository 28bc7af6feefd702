package nemesis

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// validate returns what is impossible about an entry, and in which field.
func (c Cluster) validate(f Entry) (field string, err error) {
	if field, err := c.validateTiming(f); err != nil {
		return field, err
	}
	if err := c.validateTrigger(f.When); err != nil {
		return "when", err
	}
	return f.Kind().Name, c.validateFault(f)
}

func (c Cluster) validateTiming(f Entry) (field string, err error) {
	_, links := f.Target()
	switch at, length, every := c.Length(f.At), c.Length(f.For), c.Length(f.Every); {
	case at >= c.Duration:
		return "at", fmt.Errorf("the fault starts at %v, and the run ends at %v", at, c.Duration)
	case !f.Lasts(c) && length > 0:
		return "for", fmt.Errorf("%s has no length: use stop or kill to keep a node down", f.Label())
	case every > 0 && length == 0 && f.Lasts(c):
		return "every", errors.New("a fault that repeats needs `for`")
	case every > 0 && length > every:
		return "every", fmt.Errorf("the fault lasts %v, so it cannot repeat every %v", length, every)
	case f.Times < 0 || (f.Times > 1 && every == 0):
		return "times", errors.New("times needs `every`, and a count above zero")
	case f.Follow && links == nil:
		return "follow", errors.New("only a fault on links can follow the leader")
	case f.Follow && !(&Targets{}).NeedsLeader(f.Selectors()...):
		return "follow", errors.New("follow needs a selector that depends on the leader; a role stays with its first node")
	}
	return "", nil
}

func (c Cluster) validateFault(f Entry) (err error) {
	if own, ok := f.Fault.(interface{ validateTrigger(*Trigger) error }); ok {
		if err := own.validateTrigger(f.When); err != nil {
			return err
		}
	}
	if nodes, links := f.Target(); links != nil {
		if err := c.validateLinks(*links); err != nil {
			return err
		}
	} else if len(nodes.Node) == 0 {
		return fmt.Errorf("%s needs a node", f.Label())
	}
	// Whom a fault hits may depend on who leads. It is impossible only if no
	// leader would do.
	for i, leader := range c.Nodes {
		m := Moment{Leader: leader}
		if f.When != nil {
			m.Trigger = c.Nodes[len(c.Nodes)-1-i/2]
		}
		if _, err = (&Targets{Cluster: c, rehearsal: true}).Aim(f, m); err == nil {
			break
		}
	}
	return err
}

func (c Cluster) validateLinks(l Links) error {
	switch sides := len(l.From)+len(l.To) > 0 || l.Both; {
	case l.Shape != "" && sides:
		return errors.New("give a shape, or from and to, but not both")
	case l.Shape == "" && (len(l.From) == 0 || len(l.To) == 0 || len(l.Node) > 0):
		return errors.New("links are given by from and to, or by a shape and its node")
	case l.From.Has(selOthers) && l.To.Has(selOthers):
		return errors.New("only one side can be the others")
	case l.Shape == Zones && len(c.Zones) < 2:
		return errors.New("shape zones needs at least two zones in the scenario's `zones`")
	case (l.Shape == Zones || l.Shape == RandomGraph) && len(l.Node) > 0:
		return fmt.Errorf("shape %s takes no node", l.Shape)
	}
	return nil
}

// ValidateRole returns what is wrong with the role of that name.
func (c Cluster) ValidateRole(name string) error {
	if err := c.validateName(name); err != nil {
		return err
	}
	if c.Zones[name] != nil {
		return fmt.Errorf("%q is a zone too", name)
	}
	for other := range c.Roles {
		if c.Roles[name].Has(other) {
			return fmt.Errorf("a role cannot be made of the role %q", other)
		}
	}
	nodes, err := (&Targets{Cluster: c}).Select(c.Roles[name], Moment{Leader: c.Nodes[0], Trigger: c.Nodes[0]})
	if err == nil && len(nodes) == 0 {
		return errNoTarget
	}
	return err
}

// ValidateZone returns what is wrong with the zone of that name.
func (c Cluster) ValidateZone(name string) error {
	if len(c.Zones[name]) == 0 {
		return errNoTarget
	}
	for _, node := range c.Zones[name] {
		if !slices.Contains(c.Nodes, node) {
			return fmt.Errorf("unknown node %q: a zone lists nodes from %s", node, c.nodeNames())
		}
		for _, other := range slices.Sorted(maps.Keys(c.Zones)) {
			if other != name && slices.Contains(c.Zones[other], node) {
				return fmt.Errorf("%s is in zone %s too", node, other)
			}
		}
	}
	return c.validateName(name)
}

func (c Cluster) validateName(name string) error {
	if count, _ := splitTerm(name); count > 0 || slices.Contains(selectorWords, name) || slices.Contains(c.Nodes, name) {
		return fmt.Errorf("%q already means something as a selector: choose another name", name)
	}
	return nil
}
