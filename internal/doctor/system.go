package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/yamlfile"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// System tests a system file and its client on real clusters: each operation
// of each workload that the client can do, the status probe, a restart, where
// the data is, writes without a quorum, a change of leader, and
// what the client says of a write whose reply was lost. It stops early if no
// cluster starts.
//
// Of the options it uses Set, Runtime, Driver and Out. It keeps a run only if
// a diagnosis points to it.
func System(ctx context.Context, system string, o rift.Options) iter.Seq[Diagnosis] {
	return func(yield func(Diagnosis) bool) {
		e := &examination{ctx: ctx, options: o}
		_, noRuntime := launch.Runtime(o.Runtime)
		err := e.load(system)
		if err == nil && noRuntime == nil {
			err = e.findAbilities()
		}
		if !yield(Diagnosis{"the system file loads" + e.abilities(), err}) || err != nil {
			return
		}
		if err = noRuntime; err == nil {
			e.dir, err = launch.NewDirectory(o.Out, "doctor")
		}
		if err != nil {
			yield(Diagnosis{"a cluster can be started here", err})
			return
		}
		defer os.Remove(e.dir) // if it is empty
		for _, t := range e.trials() {
			found, started := e.perform(t)
			if ctx.Err() != nil || !yield(found) || !started {
				return
			}
		}
	}
}

type examination struct {
	ctx     context.Context
	options rift.Options
	base    *scenario.Variant
	can     []workloads.Name
	dir     string
}

// A trial is a short run, and a question about it.
type trial struct {
	name     string // of its directory
	what     string
	workload workloads.Name
	arrange  func(*scenario.Variant)
	equip    func(*harness.Job)
	until    trace.EventType // if set, the run is given up at the first such event
	// judge returns what to add to what, if all is well.
	judge func(*rundir.Run, *rundir.Result) (detail string, err error)
}

func (e *examination) load(system string) error {
	// Of the bundled scenario only the defaults are left.
	variants, err := scenario.Loader{Systems: launch.Systems(), System: system, Set: e.options.Set}.Load("chaos")
	if err != nil {
		return err
	}
	e.base = variants[0]
	e.base.ScenarioName, e.base.About, e.base.Chaos = "doctor", "", nil
	if e.options.Driver == nil {
		_, err = launch.Driver(e.base.Store)
	}
	return err
}

func (e *examination) findAbilities() error {
	var refusals []error
	for _, k := range workloads.Kinds() {
		if k.Name == workloads.CommandWorkload {
			continue // It needs no client, and shows nothing of one.
		} else if _, err := e.job(trial{workload: k.Name}); err != nil {
			refusals = append(refusals, err)
		} else {
			e.can = append(e.can, k.Name)
		}
	}
	if len(e.can) == 0 {
		return refusals[0]
	}
	return nil
}

func (e *examination) abilities() string {
	if len(e.can) == 0 {
		return ""
	}
	return fmt.Sprintf(", and its client can do the workloads %v", e.can)
}

func (e *examination) job(t trial) (harness.Job, error) {
	v := *e.base
	v.Name, v.Workload.Name, v.Duration = t.name, t.workload, nemesis.Span{Duration: 500 * time.Millisecond}
	if t.workload != e.base.Workload.Name {
		v.Workload.Own = nil
	}
	if t.arrange != nil {
		t.arrange(&v)
	}
	seeded, err := v.Seeded(1)
	if err != nil {
		return harness.Job{}, err
	}
	return launch.Prepare(seeded, e.options.Runtime, e.options.Driver)
}

func (e *examination) trials() []trial {
	var trials []trial
	for _, name := range e.can {
		trials = append(trials, trial{name: string(name), what: string(name) + " workload", workload: name, judge: e.judgeOperations})
	}
	return slices.Concat(trials, e.faultTrials(), lostReplyTrials(e.can))
}

func (e *examination) perform(t trial) (_ Diagnosis, started bool) {
	job, err := e.job(t)
	if err != nil {
		return Diagnosis{t.what, err}, false
	}
	if job.Dir = filepath.Join(e.dir, t.name); t.equip != nil {
		t.equip(&job)
	}
	ctx, giveUp := context.WithCancel(e.ctx)
	defer giveUp()
	if t.until != "" {
		job.OnEvent = func(event trace.Event) {
			if event.Type == t.until {
				giveUp()
			}
		}
	}
	result, err := launch.Run(ctx, job)
	if err != nil {
		return Diagnosis{t.what, err}, false
	}
	saved, err := rundir.Open(e.ctx, job.Dir, 0)
	if err != nil {
		return Diagnosis{t.what, err}, false
	}
	var detail string
	if result.Status == rundir.Broken {
		err = errors.New(result.Error)
	} else {
		detail, err = t.judge(saved, result)
	}
	if err != nil {
		return Diagnosis{t.what, fmt.Errorf("%w\nthe run is in %s", err, job.Dir)}, saved.History.Len() > 0
	}
	return Diagnosis{t.what + detail, os.RemoveAll(job.Dir)}, true
}

// judgeOperations wants every kind of operation to succeed on a healthy
// cluster, and what they did to add up. The harness does not start the load
// until it has read the status of every node.
func (e *examination) judgeOperations(saved *rundir.Run, result *rundir.Result) (string, error) {
	succeeded, lastError := map[string]int{}, map[string]string{}
	for _, op := range saved.History.All() {
		if f := checker.OperationKind(op); op.Outcome() == history.OK {
			succeeded[f]++
		} else if lastError[f] == "" || op.ErrorText() != "" {
			lastError[f] = op.ErrorText()
		}
	}
	for _, f := range slices.Sorted(maps.Keys(lastError)) {
		if succeeded[f] == 0 {
			return "", e.base.Store.ErrorAt(fmt.Errorf("no %s succeeded on a healthy cluster: %s", f, cmp.Or(lastError[f], "all were rejected")), "client", f)
		}
	}
	if len(succeeded) == 0 {
		return "", errors.New("the clients did nothing")
	}
	if err := unexplainedRefusals(saved); err != nil {
		return "", err
	}
	detail := ": " + strings.Join(slices.Sorted(maps.Keys(succeeded)), ", ")
	if status := saved.Variant.Store.Status; status != nil {
		detail += "; the probe reads " + strings.Join(slices.Sorted(maps.Keys(status.Fields())), ", ")
	}
	return detail, failedChecks(result, "with no fault at all", slices.Concat(saved.Variant.Workload.Name.Kind().Checks, safetyChecks)...)
}

func judgeRestart(saved *rundir.Run, result *rundir.Result) (string, error) {
	if result.Stats.Faults == 0 {
		return "", errors.New("the run ended before the restart")
	}
	// A replica that may refuse clients shows that it is back in its status.
	if settled, _ := trace.Find(saved.Events, trace.Settled); saved.Variant.Store.Client.Route.Moves() && len(settled.Nodes) > 0 {
		return "", fmt.Errorf("%s had not recovered %s", strings.Join(settled.Nodes, ", "), settled.Text)
	}
	// Durability is unknown if a node gave no final read.
	if c := result.Checks[checker.Durability]; c.Verdict == checker.Unknown {
		return "", errors.New(c.Summary)
	}
	return "", failedChecks(result, "after one clean restart", safetyChecks...)
}

// safetyChecks are those that no slow machine can make a correct store fail.
var safetyChecks = []checker.Name{checker.Crashes, checker.Durability, checker.OneLeader}

// faults reads a scenario's `faults` from text that is known to be right.
func faults(format string, args ...any) (list scenario.Faults) {
	tree, err := yamlfile.Parse("doctor", fmt.Appendf(nil, format, args...))
	if err != nil || yamlfile.Decode(tree, &list) != nil {
		panic("doctor: bad faults: " + format)
	}
	return list
}

func failedChecks(result *rundir.Result, when string, checks ...checker.Name) error {
	for _, name := range checks {
		if c := result.Checks[name]; c.Verdict == checker.Invalid {
			return fmt.Errorf("%s fails %s, so the system file, the client or the store is wrong: %s", name, when, c.Summary)
		}
	}
	return nil
}
