package workloads

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/internal/plugin"
)

// A Workload is a struct of the settings that only it has, whose JSON names are
// its keys under a scenario's `workload`.
type Workload interface {
	// Validate returns the first setting that it cannot work with, and why.
	Validate(Settings) (key string, err error)
	// Suits reports whether a client has the methods that the workload calls.
	Suits(Client) bool
	// Generator returns the state of one run.
	Generator(Settings) Generator
}

// A Generator makes the operations of one run. All workers share it. If it is
// an io.Closer, it is closed before their clients are.
type Generator interface {
	// Step does the worker's next operation, through [Worker.Do].
	Step(*Worker)
	// Keys counts the keys used so far, which are numbered from 0.
	Keys() int
	// FinalRead reads a key with Final set, and returns the completion. It is
	// also how Rift finds out whether a node serves, with key 0.
	FinalRead(w *Worker, key int64) history.Event
}

// A Finisher is a generator that has work left once the clients have stopped.
type Finisher interface {
	// Finish is called before the final reads, with the workers whose nodes are up.
	Finish(context.Context, []*Worker)
}

// A Name names a workload.
type Name string

// A Kind is what Rift knows of a workload, whatever its settings.
type Kind struct {
	Name  Name   // in lower case
	About string // one sentence, for `rift list`
	Order int    // in lists, and in the trials of `rift doctor`; the built-in workloads have 10, 20 and so on, and 0 is last
	// Workload has its operations, of which one is [OpRead], and its checks.
	checker.Workload
	// EitherOf are operations of which a [Limited] client needs only one.
	EitherOf []Operation
	Keyed    bool // its events have keys
	// Takes says which of the shared settings skew, value_size and mix it heeds.
	Takes []string
	// UnpacedReaders leaves the workers that only read out of the `rate`.
	UnpacedReaders bool

	defaults Workload
}

var registry = plugin.Registry[Kind]{Compare: func(a, b Kind) int {
	return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Name, b.Name))
}}

// Define adds a workload with its default settings. Call it from an init
// function. It panics if the kind is incomplete, or its name is taken.
func Define(k Kind, defaults Workload) {
	def := plugin.Definition{Sort: "workload", Name: string(k.Name), About: k.About, Taken: k.Name.Kind().Name != "", Settings: reflect.TypeOf(defaults)}
	def.Check()
	def.Require(!slices.ContainsFunc(k.Operations, func(o checker.Operation) bool { return o.Effect == 0 }), "needs an Effect for each of its Operations")
	def.Require(k.Effect(string(OpRead)) == checker.Reads, "needs read among its Operations")
	def.Require(len(k.Checks) > 0, "needs Checks")
	k.defaults, k.Order = defaults, cmp.Or(k.Order, math.MaxInt)
	registry.Add(def.Name, k)
}

// Kinds returns every workload that has been defined.
func Kinds() []Kind { return registry.Kinds() }

// Defaults returns the workload with its default settings.
func (k Kind) Defaults() Workload { return k.defaults }

// Kind returns the workload of that name, or the zero Kind.
func (n Name) Kind() Kind { return registry.Find(string(n)) }

// Choices lists the workloads.
func (Name) Choices() []string { return registry.Names() }

// With describes the operation to the checks.
func (o Operation) With(effect checker.Effect) checker.Operation {
	return checker.Operation{Name: string(o), Effect: effect}
}

// is reports whether a client has the methods of T.
func is[T any](c Client) bool {
	_, ok := c.(T)
	return ok
}
