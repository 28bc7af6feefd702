// Package adapt makes a workload client out of something that carries calls as
// data, as the http and exec drivers do. Of Rift it imports only workloads and
// checker/trace.
package adapt

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/rift-harness/rift/workloads"
)

// An F names a call, as system files and the exec protocol do.
type F string

// The calls.
const (
	Read      F = "read"
	Write     F = "write"
	CAS       F = "cas"
	Add       F = "add"
	Elements  F = "elements"
	Append    F = "append"
	List      F = "list"
	Increment F = "increment"
	Count     F = "count"
	Acquire   F = "acquire"
	Renew     F = "renew"
	Release   F = "release"
)

// All lists the calls.
var All = []F{Read, Write, CAS, Add, Elements, Append, List, Increment, Count, Acquire, Renew, Release, Begin, Status}

// Reads reports whether the call's answer is a value or a list of them.
func (f F) Reads() bool { return f == Status || f == Read || f == Count || f.Lists() }

// Lists reports whether the call's answer is a list.
func (f F) Lists() bool { return f == Elements || f == List }

// Conditional reports whether the store may reject the call.
func (f F) Conditional() bool { return f == CAS || f == Acquire || f == Renew }

// A Call is one operation. Only the fields that it has are set.
type Call struct {
	F      F               `json:"f"`
	Key    string          `json:"key,omitempty"`
	Value  workloads.Value `json:"value,omitempty"`
	Old    workloads.Value `json:"old,omitempty"`
	By     int64           `json:"by,omitempty"`
	Holder workloads.Value `json:"holder,omitempty"`
	TTLMS  int64           `json:"ttl_ms,omitempty"`
	Level  string          `json:"level,omitempty"`
}

// An Answer is what the store said to a call that it carried out or rejected.
type Answer struct {
	Rejected bool
	Known    bool // whether a rejection shows, in Value, what the key held
	Value    workloads.Value
	Values   []workloads.Value
	Statuses []workloads.Status
}

// ParseJSON returns the answer that a JSON value gives to a call. Null is an
// absent key, and a number or a boolean stands for its text.
func ParseJSON(f F, found gjson.Result) (Answer, error) {
	if f == Status {
		return parseStatuses(found)
	}
	a := Answer{Known: true}
	if !f.Lists() {
		var err error
		a.Value, err = scalar(found)
		return a, err
	}
	if !found.IsArray() && found.Type != gjson.Null {
		return a, fmt.Errorf("%s needs a list, and got %.100s", f, found.Raw)
	}
	for _, item := range found.Array() {
		value, err := scalar(item)
		if err != nil {
			return a, err
		}
		a.Values = append(a.Values, value)
	}
	return a, nil
}

func scalar(found gjson.Result) (workloads.Value, error) {
	if found.Type == gjson.JSON {
		return "", fmt.Errorf("a value is a string, a number or null, not %.100s", found.Raw)
	}
	return workloads.Value(found.String()), nil
}

// A Carrier takes calls to one node. Its errors mean what those of a
// [workloads.Client] do.
type Carrier interface {
	Carry(context.Context, Call) (Answer, error)
	// OwnCopy returns a new carrier whose reads come from the node's own copy,
	// or an error that wraps [errors.ErrUnsupported].
	OwnCopy() (Carrier, error)
	Close() error
}

// Client returns a client that can do the workloads for which the carrier has
// the calls.
func Client(carrier Carrier, has []F) workloads.Client {
	if slices.Contains(has, Status) {
		return reporter{client{carrier, has}}
	}
	return client{carrier, has}
}

type client struct {
	Carrier
	has []F
}

var calls = map[workloads.Name]map[workloads.Operation]F{
	workloads.RegisterWorkload: {workloads.OpRead: Read, workloads.OpWrite: Write, workloads.OpCAS: CAS},
	workloads.SetWorkload:      {workloads.OpRead: Elements, workloads.OpAdd: Add},
	workloads.AppendWorkload:   {workloads.OpRead: List, workloads.OpAppend: Append},
	workloads.CounterWorkload:  {workloads.OpRead: Count, workloads.OpAdd: Increment},
	workloads.LockWorkload: {
		workloads.OpRead: Read, workloads.OpWrite: Write,
		workloads.OpAcquire: Acquire, workloads.OpRenew: Renew, workloads.OpRelease: Release,
	},
}

func (c client) Can(workload workloads.Name, op workloads.Operation) bool {
	return slices.Contains(c.has, calls[workload][op]) || c.canTransact(workload)
}

func (c client) OwnCopy() (workloads.Client, error) {
	own, err := c.Carrier.OwnCopy()
	if err != nil {
		return nil, err
	}
	return client{own, c.has}, nil
}

func (c client) send(ctx context.Context, call Call) error {
	_, err := c.Carry(ctx, call)
	return err
}

func (c client) Read(ctx context.Context, key string) (workloads.Value, error) {
	a, err := c.Carry(ctx, Call{F: Read, Key: key})
	return a.Value, err
}

func (c client) Write(ctx context.Context, key string, value workloads.Value) error {
	return c.send(ctx, Call{F: Write, Key: key, Value: value})
}

func (c client) CompareAndSet(ctx context.Context, key string, old, value workloads.Value) (bool, workloads.Value, error) {
	a, err := c.Carry(ctx, Call{F: CAS, Key: key, Old: old, Value: value})
	if err == nil && a.Rejected && !a.Known {
		// Saying that the key was absent would be a read that never happened.
		err = fmt.Errorf("%w: rejected", workloads.ErrNotApplied)
	}
	return err == nil && !a.Rejected, a.Value, err
}

func (c client) Add(ctx context.Context, element workloads.Value) error {
	return c.send(ctx, Call{F: Add, Value: element})
}

func (c client) Elements(ctx context.Context) ([]workloads.Value, error) {
	a, err := c.Carry(ctx, Call{F: Elements})
	return a.Values, err
}

func (c client) Append(ctx context.Context, key string, element workloads.Value) error {
	return c.send(ctx, Call{F: Append, Key: key, Value: element})
}

func (c client) List(ctx context.Context, key string) ([]workloads.Value, error) {
	a, err := c.Carry(ctx, Call{F: List, Key: key})
	return a.Values, err
}

func (c client) Increment(ctx context.Context, key string, by int64) error {
	return c.send(ctx, Call{F: Increment, Key: key, By: by})
}

func (c client) Count(ctx context.Context, key string) (int64, error) {
	a, err := c.Carry(ctx, Call{F: Count, Key: key})
	if err != nil || a.Value == workloads.Absent {
		return 0, err
	}
	return strconv.ParseInt(string(a.Value), 10, 64)
}

func (c client) lock(ctx context.Context, f F, lease workloads.Lease) (bool, error) {
	a, err := c.Carry(ctx, Call{F: f, Key: lease.Key, Holder: lease.Holder, TTLMS: lease.TTL.Milliseconds()})
	return err == nil && !a.Rejected, err
}

func (c client) Acquire(ctx context.Context, want workloads.Lease) (workloads.Lease, bool, error) {
	acquired, err := c.lock(ctx, Acquire, want)
	return want, acquired, err
}

func (c client) Renew(ctx context.Context, lease workloads.Lease) (bool, error) {
	return c.lock(ctx, Renew, lease)
}

func (c client) Release(ctx context.Context, lease workloads.Lease) error {
	_, err := c.lock(ctx, Release, lease)
	return err
}
