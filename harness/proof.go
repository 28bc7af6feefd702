package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/nemesis"
)

// A prover knows the rules that should be in force, and tests that links and
// processes are as planned. Its lock keeps a test from seeing half a change.
type prover struct {
	d       *deployment
	changes atomic.Int64 // to links and processes

	mu     sync.Mutex
	rules  []nemesis.Rule
	proven int64 // how many of the changes a test has covered
}

func (p *prover) changed() { p.changes.Add(1) }

// change removes and adds rules, and returns the removed ones' counters.
func (p *prover) change(remove []int, add []nemesis.Rule) (trace.Evidence, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(slices.DeleteFunc(p.rules, func(r nemesis.Rule) bool { return slices.Contains(remove, r.ID) }), add...)
	found, err := p.d.hosts.Change(remove, add)
	p.missing(found.Missing)
	return trace.Evidence{Counters: found.Counters}, err
}

func (p *prover) missing(rules []nemesis.Rule) {
	for _, r := range rules {
		p.d.log.doubt(fmt.Sprintf("%s did not hold: its rule for %v is gone from the firewall", p.d.log.describe(r.ID), r.Link))
	}
}

// proofDelay lets faults that are due together all start before any is tested.
const proofDelay = 5 * time.Millisecond

// prove tests the state after a change, unless a test has been made since.
func (p *prover) prove(ctx context.Context) {
	retry.Sleep(ctx, proofDelay)
	p.audit(false)
}

// patrol tests the state between changes too, since a rule may be tampered
// with and put back. It keeps clear of the times at which faults are due.
func (p *prover) patrol(ctx context.Context, ready time.Duration) {
	const least = 500 * time.Millisecond
	steps := p.d.variant.Steps
	for took := time.Duration(0); retry.Sleep(ctx, max(least, 50*took)); {
		began := p.d.log.now()
		for len(steps) > 0 && ready+steps[0].At < began-proofDelay {
			steps = steps[1:]
		}
		if len(steps) == 0 || ready+steps[0].At > began+4*took+4*proofDelay {
			p.audit(true)
			took = p.d.log.now() - began
		}
	}
}

// proveStart makes sure that every link works before any fault.
func (p *prover) proveStart() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	proof, wrong, err := p.test()
	if err == nil && len(wrong) > 0 {
		err = fmt.Errorf("before any fault, %s", wrong[0])
	}
	p.d.log.record(proof)
	return err
}

// audit tests links and processes against the plan, if they have changed or if
// always is set. It records a test that follows a change or finds a mismatch.
func (p *prover) audit(always bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changes := p.changes.Load()
	fresh := changes != p.proven
	if !fresh && !always {
		return
	}
	p.proven = changes
	proof, wrong, err := p.test()
	if err != nil {
		p.d.fail(err)
		return
	}
	if fresh || len(wrong) > 0 {
		p.d.log.record(proof)
	}
	if len(wrong) > 0 {
		plan := "every fault should have healed"
		if faults := p.d.log.faultsInForce(); len(faults) > 0 {
			plan = "the plan is " + strings.Join(faults, "; ")
		}
		p.d.log.doubt(fmt.Sprintf("%s, but %s", plan, strings.Join(wrong[:min(len(wrong), 3)], "; ")))
	}
}

// test sends real packets over every directed link, and asks the kernel for
// each process's state. It returns a sentence for each surprise.
func (p *prover) test() (proof trace.Event, wrong []string, err error) {
	probes := nemesis.Probes(append(slices.Clone(p.d.variant.Cluster.Nodes), trace.Clients), p.rules)
	proof = trace.Event{Time: p.d.log.now(), Type: trace.Proof, Probes: len(probes), States: map[string]string{}}
	found, err := p.d.hosts.Inspect(probes)
	if err != nil {
		return proof, nil, err
	}
	p.missing(found.Missing)
	wrong = nemesis.Mismatches(p.rules, probes, found.Fates)
	proof.Counters = found.Counters
	proof.Blocked, proof.Degraded = linksWith(probes, found, nemesis.Blocked, nemesis.Dropped), linksWith(probes, found, nemesis.Degraded)

	for _, n := range p.d.nodes {
		got, want, err := n.state()
		if err != nil {
			return proof, nil, err
		}
		if proof.States[n.name] = string(got); got != want {
			wrong = append(wrong, fmt.Sprintf("%s should be %s, and is %s", n.name, want, got))
		}
	}
	proof.Done = p.d.log.now()
	return proof, wrong, nil
}

func linksWith(probes []nemesis.Probe, found cluster.Inspection, fates ...nemesis.Fate) []trace.Link {
	var links []trace.Link
	listed := map[trace.Link]bool{}
	for i, p := range probes {
		if slices.Contains(fates, found.Fates[i]) && !listed[p.Link] {
			listed[p.Link] = true
			links = append(links, p.Link)
		}
	}
	return links
}
