// Package doctor tries what Rift needs of a machine, and tests a system file and
// its client on real clusters.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/nemesis"
)

// A Diagnosis is the outcome of trying one thing. Err is nil if it works.
type Diagnosis struct {
	What string
	Err  error
}

// Links makes an empty cluster on a runtime, and tries each kind of fault
// on a link with real packets. The first diagnosis is of the runtime itself,
// and the only one if that fails.
func Links(ctx context.Context, runtimeName string) []Diagnosis {
	c, err := emptyCluster(ctx, runtimeName, cluster.Spec{})
	if err != nil {
		return []Diagnosis{{runtimeName + " runtime", err}}
	}
	found := []Diagnosis{{What: runtimeName + " runtime"}}
	link := trace.Link{From: "n1", To: trace.Clients}
	for i, trial := range []struct {
		what string
		harm nemesis.Harm
	}{
		{"partitions", nemesis.Harm{Drop: nemesis.DropAll}},
		{"drop: payload", nemesis.Harm{Drop: nemesis.DropPayload}},
		{"drop: reject", nemesis.Harm{Drop: nemesis.DropReject}},
		{"drop: silent", nemesis.Harm{Drop: nemesis.DropSilent}},
		{"faults on ports", nemesis.Harm{Drop: nemesis.DropAll, Ports: []uint16{80}}},
		{"degraded links", nemesis.Harm{Loss: 50}},
	} {
		found = append(found, Diagnosis{runtimeName + ": " + trial.what, try(c, nemesis.Rule{Link: link, Harm: trial.harm, ID: i})})
	}
	found[0].Err = c.Close()
	return found
}

// emptyCluster has one node, which can run this program.
func emptyCluster(ctx context.Context, runtimeName string, spec cluster.Spec) (cluster.Cluster, error) {
	runtime, err := launch.Runtime(runtimeName)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	spec.Nodes = []string{"n1"}
	spec.Hosts = cluster.Alike(spec.Nodes, cluster.Program{Binary: self})
	if err := runtime.Supports(spec); err != nil {
		return nil, err
	}
	return runtime.Create(ctx, spec)
}

func try(c cluster.Cluster, rule nemesis.Rule) (err error) {
	rules := []nemesis.Rule{rule}
	defer func() {
		_, undo := c.Change([]int{rule.ID}, nil)
		err = errors.Join(err, undo)
	}()
	if _, err := c.Change(nil, rules); err != nil {
		return err
	}
	probes := nemesis.Probes([]string{rule.From, rule.To}, rules)
	found, err := c.Inspect(probes)
	if err != nil {
		return err
	}
	if wrong := nemesis.Mismatches(rules, probes, found.Fates); len(wrong) > 0 {
		return fmt.Errorf("the rule was accepted, but %s", wrong[0])
	}
	return nil
}

// Installed returns why a system cannot be started on this machine, if it
// cannot. It starts nothing.
func Installed(system string) error {
	runs, err := rift.Plan("chaos", rift.Options{System: system})
	if err == nil {
		_, err = launch.Prepare(runs[0], "", nil)
	}
	return err
}
