package doctor

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
)

// faultTrials find the mistakes in a system file that only a fault shows, and
// that would make runs pass or fail wrongly.
func (e *examination) faultTrials() []trial {
	c, promises := e.base.Cluster, e.base.Store.Promises
	// This outlasts an election and the clients' timeout, unless the store's are long.
	long := min(7*c.ElectionTimeout, 8*time.Second)
	lasting := func(fault string) func(*scenario.Variant) {
		return func(v *scenario.Variant) {
			v.Duration.Duration, v.Faults = long+300*time.Millisecond, faults("{at: 300ms, %s}", fault)
		}
	}
	trials := []trial{{
		name: "restart", what: "a node serves again after a restart", judge: judgeRestart,
		arrange: func(v *scenario.Variant) {
			v.Faults = faults("{at: 200ms, restart: {node: %s}}", c.Serving[len(c.Serving)-1])
		},
	}, {
		name: "data", what: "the data is where disk faults reach it", judge: judgeData, until: trace.End,
		arrange: func(v *scenario.Variant) { v.Faults = faults("{at: 400ms, for: 1ms, kill: {node: all, wipe: true}}") },
	}}
	if c.Quorum() > 1 && promises.Consistency != system.Eventual {
		trials = append(trials, trial{
			name: "no-quorum", what: "an operation that finds no quorum is not taken for a success", judge: judgeNoQuorum,
			arrange: lasting("partition: {from: all, to: all}"),
		})
	}
	if c.ShowsLeader && c.Quorum() < len(c.Voters) {
		trials = append(trials, trial{
			name: "failover", what: "a kill of the leader", judge: judgeStatus, arrange: lasting("kill: {node: leader}"),
		})
	}
	for i := range trials {
		trials[i].workload = e.can[0]
	}
	return trials
}

// judgeData lets a store pass that keeps no file at all, since no disk fault can
// then pass for having bitten.
func judgeData(saved *rundir.Run, _ *rundir.Result) (string, error) {
	for _, f := range saved.Timeline().Faults {
		if f.Met() {
			return "", nil
		} else if i := slices.IndexFunc(f.Impacts, func(i trace.Impact) bool { return i.Elsewhere != "" }); i >= 0 {
			remedy := "Give the store {{.DataDir}} for its data"
			if saved.Variant.Store.Compose != nil || saved.Variant.Program().Image != "" {
				remedy = "Name the directory of its data, as in `data: [" + path.Dir(f.Impacts[i].Elsewhere) + "]`"
			}
			return "", saved.Variant.Store.ErrorAt(fmt.Errorf("%s %s. %s", f.Impacts[i].Node, f.Impacts[i].Text, remedy), "args")
		} else if len(f.Impacts) > 0 {
			return " (but " + trace.DescribeImpacts(f.Impacts[:1]) + ", so runs with disk faults will prove nothing)", nil
		}
	}
	return "", errors.New("the run ended before the wipe")
}

func judgeNoQuorum(saved *rundir.Run, result *rundir.Result) (string, error) {
	run := checker.NewRun(saved.Timeline(), saved.History, consistency.Options{})
	for _, f := range run.Faults {
		for op := range run.Invoked(checker.Interval{From: f.Done, To: run.Load.From + run.Duration}) {
			done, _ := op.Completed()
			if len(f.Links) > 0 && op.Outcome() == history.OK && !run.IsRead(op) && time.Duration(done.Time) < run.Load.From+run.Duration {
				return "", saved.Variant.Store.ErrorAt(fmt.Errorf("a %s on %s was taken for a success while no node could reach another. "+
					"If the store sends errors inside a 200, say what a success looks like, as in `ok: {status: 200, lacks: error}`. "+
					"If it needs no quorum, say so under `promises`. Otherwise the store is wrong", op.F(), op.Node()), "client")
			}
		}
	}
	// An error that is taken for an absent key shows here.
	return "", failedChecks(result, "while there is no quorum", run.Workload.Checks...)
}

func judgeStatus(saved *rundir.Run, result *rundir.Result) (string, error) {
	if frozen := checker.NewRun(saved.Timeline(), saved.History, consistency.Options{}).FrozenStatus(); len(frozen) > 0 {
		return "", saved.Variant.Store.ErrorAt(errors.New(frozen[0].Text), "status")
	} else if result.Stats.LeaderChanges <= 0 {
		return ": no other node took over in that time, so the status was not put to the test", nil
	}
	return ": the status shows its successor", nil
}
