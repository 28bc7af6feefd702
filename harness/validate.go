package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// Validate finds what would stop the job before its nodes start: a missing
// binary or certificate, a fault that this machine cannot do, or a client that
// cannot do the workload.
func (j Job) Validate() error { return redact.Error(j.validate()) }

func (j Job) validate() error {
	v := j.Variant
	programs, err := j.findPrograms()
	if err != nil {
		return err
	}
	if _, err := findCommand(v); err != nil {
		return err
	}
	if err := j.Runtime.Supports(programs.spec(v)); err != nil {
		return v.ErrorAt(err, map[bool]string{false: "faults", true: "chaos"}[v.BestEffort])
	}
	if err := cmp.Or(checkFunctions(v, programs), checkDrawnFunctions(v, programs)); err != nil {
		return err
	}
	values, err := v.Rehearse(v.Params)
	if err != nil {
		return err
	}
	credentials, err := readCredentials(v, programs)
	if err != nil {
		return err
	}
	nowhere := func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("there is no cluster yet")
	}
	target, err := clientTarget(v.Store, credentials, "client", values, nowhere)
	if err != nil {
		return err
	}
	if err := v.Settings().Suits(workloads.Sharded(j.Driver), target); err != nil {
		return v.Store.ErrorAt(err, "client")
	}
	if len(target.Shards) > 0 {
		target = target.In(target.Shards[0])
	}
	client, err := j.Driver(target)
	if err != nil {
		return v.Store.ErrorAt(err, "client")
	}
	defer client.Close()
	if _, can := client.(workloads.Querier); !can && v.Store.Status != nil && v.Store.Status.Query != "" {
		return v.Store.ErrorAt(errors.New("this system's driver cannot run a query"), "status", "query")
	}
	_, ofGroups := client.(workloads.GroupReporter)
	if _, tells := client.(workloads.Reporter); !tells && !ofGroups && asksDriver(v.Store.Status) {
		return v.Store.ErrorAt(errors.New("this system's driver cannot tell a node's status"), "status")
	}
	for _, name := range v.Store.ActionNames() {
		_, can := client.(workloads.Administrator)
		used := name == system.InitAction || slices.ContainsFunc(v.Faults, func(f nemesis.Entry) bool {
			admin, ok := f.Fault.(interface{ Actions() []string })
			return ok && slices.ContainsFunc(admin.Actions(), func(action string) bool { return name == action || name == nemesis.UndoOf(action) })
		})
		if a, keys := v.Store.Action(name); used && a.Driver && !can {
			return v.Store.ErrorAt(fmt.Errorf("this system's driver cannot %s: use http or command", name), keys...)
		}
	}
	return nil
}

func asksDriver(s *system.Status) bool {
	return s != nil && s.Uses(func(f *system.Field) bool { return f.Driver })
}
