package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/nemesis"
)

// Resolve validates the scenario, and derives what follows from it. Call it
// again after changing the scenario.
func (v *Variant) Resolve() error {
	for _, step := range []func() error{v.resolveSystem, v.resolveNames, v.fitChaos, v.resolveLimits, v.resolveFaults, v.validateExpectations, v.validateListedGroups} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (v *Variant) resolveSystem() (err error) {
	if v.Nodes < 1 || v.Nodes > cluster.MaxNodes {
		return v.ErrorAt(fmt.Errorf("a cluster has 1 to %d nodes, not %d", cluster.MaxNodes, v.Nodes), "nodes")
	}
	if most := v.Store.MaxNodes; most > 0 && v.Nodes > most {
		if v.source.Get("nodes") != nil {
			return v.ErrorAt(fmt.Errorf("the system's max_nodes is %d, so it cannot run on %d", most, v.Nodes), "nodes")
		}
		v.Nodes = most
	}
	topology := v.Store.Topology(v.Nodes)
	if serving := len(topology.Serving); v.Store.FixedSize() && v.Nodes != serving {
		if v.source.Get("nodes") != nil {
			return v.ErrorAt(fmt.Errorf("the system has %s for clients, so it cannot run on %d", trace.Count(serving, "node"), v.Nodes), "nodes")
		}
		v.Nodes = serving
	}
	if hosts := len(topology.Nodes) + len(v.Store.Jobs); hosts > cluster.MaxNodes {
		return v.ErrorAt(fmt.Errorf("a cluster has at most %d nodes, and the system's kinds come to %d", cluster.MaxNodes, hosts), "nodes")
	}
	v.Cluster = nemesis.Cluster{
		Topology: topology, Ports: lowerKeys(v.Store.Ports),
		ShowsLeader: v.Store.Status != nil && v.Store.Status.Role != nil,
	}
	v.Cluster.Actions, v.Cluster.Lasting = v.Store.AdminActions()
	if v.Params, err = v.withParams(v.Store.Params, v.Params, "params"); err != nil {
		return err
	}
	node, err := v.Rehearse(v.Params)
	if err == nil {
		v.Cluster.ElectionTimeout, err = v.Store.ElectionTimeout(node)
	}
	return err
}

// withParams returns base with the changes that the file has under the keys.
func (v *Variant) withParams(base, changes map[string]string, keys ...string) (map[string]string, error) {
	params := map[string]string{}
	maps.Copy(params, base)
	for _, typed := range slices.Sorted(maps.Keys(changes)) {
		name, value, err := v.Store.Param(typed, changes[typed])
		if err != nil {
			return nil, v.ErrorAt(err, append(keys, typed)...)
		}
		params[name] = value
	}
	return params, nil
}

// Rehearsals returns the template values of the first node of each kind, with
// made-up addresses.
func (v *Variant) Rehearsals(params map[string]string) (firsts []system.Node) {
	for _, node := range v.Store.Nodes(v.Cluster.Topology, func(node string) string { return fmt.Sprint("127.0.0.", 1+slices.Index(v.Cluster.Nodes, node)) }, params) {
		if node.DataDir = "/data"; node.Index == 1 {
			firsts = append(firsts, node)
		}
	}
	return firsts
}

// Rehearse fills in the system's templates for made-up addresses, to find
// their mistakes before a cluster exists. It returns the first node's values.
func (v *Variant) Rehearse(params map[string]string) (system.Node, error) {
	var node system.Node
	for _, node = range slices.Backward(v.Rehearsals(params)) {
		for _, node.NewCluster = range []bool{true, false} {
			if _, err := v.Store.Process(node); err != nil {
				return node, err
			}
			if _, err := v.Store.SetupSteps(node); err != nil {
				return node, err
			}
		}
	}
	for _, name := range v.Store.ActionNames() {
		if _, err := v.Store.Fill(name, node); err != nil {
			return node, err
		}
	}
	if _, err := v.Store.StatusArgs(node); err != nil {
		return node, err
	}
	_, err := v.Store.ClientOptions(node)
	return node, err
}

func (v *Variant) resolveNames() error {
	c := &v.Cluster
	c.Roles, c.Zones = lowerKeys(v.Roles), lowerKeys(v.Zones)
	for key, lost := range map[string]int{"roles": len(v.Roles) - len(c.Roles), "zones": len(v.Zones) - len(c.Zones)} {
		if lost > 0 {
			return v.ErrorAt(fmt.Errorf("two %s have names that differ only in letter case", key), key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Zones)) {
		c.Zones[name] = strings.Fields(strings.ToLower(strings.Join(c.Zones[name], " ")))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Zones)) {
		if err := c.ValidateZone(name); err != nil {
			return v.ErrorAt(err, "zones", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Roles)) {
		if err := cmp.Or(c.ValidateRole(name), v.canAim(c.Roles[name])); err != nil {
			return v.ErrorAt(err, "roles", name)
		}
	}
	return nil
}

func lowerKeys[V nemesis.Selector | []string | uint16](m map[string]V) map[string]V {
	lower := map[string]V{}
	for key, value := range m {
		lower[strings.ToLower(key)] = value
	}
	return lower
}

var errNoRole = errors.New("this depends on who leads, and the system file does not say where to find a node's role")

func (v *Variant) canAim(selectors ...nemesis.Selector) error {
	if !v.Cluster.ShowsLeader && (&nemesis.Targets{}).NeedsLeader(selectors...) {
		return errNoRole
	}
	return nil
}

// maxParallel is far above what one machine can run without starving.
const maxParallel = 64

func (v *Variant) resolveLimits() error {
	if field, err := v.Workload.Validate(); err != nil {
		return v.ErrorAt(err, "workload", field)
	}
	c := v.Checks
	for _, rule := range []struct {
		holds bool
		keys  []string
	}{
		{v.Length(v.Duration) > 0, []string{"duration"}},
		{v.Parallel > 0, []string{"parallel"}},
		{v.Length(v.Workload.Timeout) > 0, []string{"workload", "timeout"}},
		{v.Length(c.Lookback) > 0, []string{"checks", "lookback"}},
	} {
		if !rule.holds {
			return v.ErrorAt(fmt.Errorf("%s must be above zero", rule.keys[len(rule.keys)-1]), rule.keys...)
		}
	}
	if v.Length(v.Duration) > nemesis.MaxSpan {
		return v.ErrorAt(errors.New("duration is at most a week"), "duration")
	}
	if v.Parallel > maxParallel {
		return v.ErrorAt(fmt.Errorf("parallel is at most %d", maxParallel), "parallel")
	}
	for _, k := range checker.Kinds() {
		if own, ok := c.Check(k).(interface{ Validate() (string, error) }); ok {
			if key, err := own.Validate(); err != nil {
				return v.ErrorAt(err, "checks", key)
			}
		}
	}
	v.Cluster.Duration, v.Cluster.StartTimeout = v.Length(v.Duration), v.Length(v.Store.StartTimeout)
	v.Cluster.Recovery = cmp.Or(v.Length(c.Recovery), 10*v.Cluster.ElectionTimeout+v.Length(v.Workload.Timeout))
	return nil
}

func (v *Variant) resolveFaults() (err error) {
	if v.Chaos != nil && len(v.Faults) > 0 {
		return v.ErrorAt(errors.New("a scenario has faults or chaos, not both"), "chaos")
	}
	if v.Chaos != nil {
		for _, kind := range v.Chaos.Faults {
			if !kind.Possible(v.Cluster) && !slices.Contains(nemesis.Ordinary(), kind) {
				return v.ErrorAt(fmt.Errorf("%s needs an admin action that the system file lacks, or more nodes", kind), "chaos", "faults")
			}
		}
	}
	var seed uint64
	if v.Seed != nil {
		seed = *v.Seed
	}
	v.Steps, err = nemesis.Plan(v.Cluster, v.Faults, seed)
	if bad, ok := errors.AsType[*nemesis.FaultError](err); ok {
		return v.ErrorAt(bad.Err, "faults", strconv.Itoa(bad.Index), bad.Field)
	}
	for i, f := range v.Faults {
		at := []string{"faults", strconv.Itoa(i)}
		if err := v.canAim(f.Selectors()...); err != nil {
			return v.ErrorAt(err, at...)
		}
		if f.When.NeedsRoles() && !v.Cluster.ShowsLeader {
			return v.ErrorAt(errNoRole, append(at, "when")...)
		}
		if r := f.Config(); r != nil && len(r.Params) > 0 {
			if r.Params, err = v.withParams(nil, r.Params, append(at, f.Kind().Name, "params")...); err != nil {
				return err
			}
			params, _ := v.withParams(v.Params, r.Params)
			if _, err := v.Rehearse(params); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *Variant) validateExpectations() error {
	made, leftOut := v.PlannedChecks()
	own := v.Workload.Name.Kind().Checks
	for _, c := range own {
		if c.Kind().Name == "" {
			return v.ErrorAt(fmt.Errorf("the %s workload is judged by %s, and no such check is defined", v.Workload.Name, c), "workload")
		}
	}
	for key, checks := range map[string][]checker.Name{"requires": v.Requires, "expect": v.Expect} {
		for _, c := range checks {
			if !slices.Contains(made, c) {
				why := cmp.Or(leftOut[c], fmt.Sprintf("the %s workload is judged by %s", v.Workload.Name, own[0]))
				return v.ErrorAt(fmt.Errorf("this scenario needs the %s check, and %s", c, why), key)
			}
		}
	}
	for key, checks := range map[string][]checker.Name{"expect": v.Expect, "allow": v.Allow} {
		if i := slices.IndexFunc(checks, func(c checker.Name) bool { return c.Kind().Family == checker.Inconclusive }); i >= 0 {
			return v.ErrorAt(fmt.Errorf("%s cannot be waived: a run that proves nothing does not pass", checks[i]), key)
		}
	}
	for i, a := range v.Assert {
		if field, err := v.validateAssertion(a); err != nil {
			return v.ErrorAt(err, "assert", strconv.Itoa(i), field)
		}
	}
	return nil
}
