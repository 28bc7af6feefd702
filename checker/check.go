// Package checker judges saved runs. Each check is one file, which implements
// [Check] and calls [Define]; a program that imports Rift can add its own in the
// same way. A check reads recorded data only, and has no clock. Of Rift this
// package imports its own sub-packages, internal/plugin, and nemesis for what each
// fault excuses.
package checker

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/isolation"
	"github.com/rift-harness/rift/internal/plugin"
)

// A Check is a struct of thresholds, whose JSON names are its keys under a
// scenario's `checks`. If it has a method Validate() (key string, err error),
// that is called when the scenario loads. If it has FailsWith(Setup) []Name, it may
// fail in a run in which one of those has failed as the scenario foresees.
type Check interface {
	// Missing says what the check needs that such a run will not record or does
	// not promise, or returns "". A check that misses something is left out.
	Missing(Setup) string
	// Judge returns an error only if it could not read the run, or ctx ended.
	Judge(context.Context, *Run) (Result, error)
}

// A Name names a check.
type Name string

// A Kind is what Rift knows of a check, whatever its thresholds.
type Kind struct {
	Name   Name   // in lower case
	About  string // one sentence, for `rift list`
	Family Family
	Order  int // in reports; the built-in checks have 10, 20 and so on, and 0 is last
	// PerWorkload makes the check only for the workloads that list it. Otherwise
	// every run gets it.
	PerWorkload bool
	// For, if set, picks the runs that the check concerns. Others do not mention it.
	For func(Setup) bool
	// TimesOnly says that it looks at no operation's value, process or index, and
	// keeps no [history.Op], so that the outline of a long history will do.
	// Such a history is read into memory
	// whole if any of its checks is neither this nor [Divisible].
	TimesOnly bool
	// Live says that it may be asked while the run goes on, because a violation
	// that it finds stays one whatever happens later. It then gets only the
	// operations so far on some keys, and no timeline. If it is TimesOnly too, it
	// gets only the fault log so far, whenever a node or the workload's command has failed.
	Live bool

	defaults Check
}

// A Family is what a campaign groups a check's failures under. Families are
// coarse on purpose: one lost write shows as a stale read, a lost update or a
// missing final value, depending on who looks first.
type Family string

// The families.
const (
	Leadership  Family = "leadership"
	Crash       Family = "crash"
	Consistency Family = "consistency"
	Liveness    Family = "liveness"
	// Inconclusive is for checks on the run itself. They are never invalid, and a
	// scenario cannot waive them.
	Inconclusive Family = "inconclusive"
)

// Families returns them in the order in which one leads to the next: two leaders
// make a node panic, and either loses writes and stops progress.
func Families() []Family { return []Family{Leadership, Crash, Consistency, Liveness, Inconclusive} }

var registry = plugin.Registry[Kind]{Compare: compareKinds}

// Define adds a check with its default thresholds. Call it from an init
// function. It panics if the kind is incomplete, or its name is taken.
func Define(k Kind, defaults Check) {
	def := plugin.Definition{Sort: "check", Name: string(k.Name), About: k.About, Taken: k.Name.Kind().Name != "", Settings: reflect.TypeOf(defaults)}
	def.Check()
	def.Require(slices.Contains(Families(), k.Family), "needs a Family")
	k.defaults, k.Order = defaults, cmp.Or(k.Order, math.MaxInt)
	registry.Add(def.Name, k)
}

func compareKinds(a, b Kind) int {
	return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Name, b.Name))
}

// Compare orders checks as reports do. Those that are not defined come last.
func (n Name) Compare(other Name) int {
	kind := func(n Name) Kind { return Kind{Name: n, Order: cmp.Or(n.Kind().Order, math.MaxInt)} }
	return compareKinds(kind(n), kind(other))
}

// Kinds returns every check that has been defined, in the order of reports.
func Kinds() []Kind { return registry.Kinds() }

// Defaults returns the check with its default thresholds.
func (k Kind) Defaults() Check { return k.defaults }

// Kind returns the check of that name, or the zero Kind.
func (n Name) Kind() Kind { return registry.Find(string(n)) }

// Choices lists the checks, in the order of reports.
func (Name) Choices() []string { return registry.Names() }

// A Result is one check's outcome. [Conclude] makes one.
type Result struct {
	Verdict Verdict `json:"verdict"`
	Summary string  `json:"summary"`
	// Findings are the violations, or if there is none the doubts, up to MaxFindings.
	Findings []Finding `json:"findings,omitempty"`
	// Caveat is a part of the summary that a reader must see even if the check passed.
	Caveat string `json:"caveat,omitempty"`
	// Counterexample, if set, is saved beside the checks and drawn in the report.
	Counterexample *consistency.Counterexample `json:"-"`
	// Isolation has all that the isolation check found, what its level allows included.
	Isolation *isolation.Result `json:"isolation,omitempty"`
}

// qualify adds a caveat to a pass. An empty one adds nothing.
func (r *Result) qualify(caveat string) {
	if r.Verdict == Valid && caveat != "" {
		r.Summary, r.Caveat = r.Summary+"; "+caveat, caveat
	}
}

// A Finding is one thing that a check saw.
type Finding struct {
	From  time.Duration `json:"from"`
	To    time.Duration `json:"to"`
	Nodes []string      `json:"nodes,omitempty"` // the first is the one to look at
	Group string        `json:"group,omitempty"` // of several Raft groups, the one that it is about
	Text  string        `json:"text"`
	Log   []string      `json:"log,omitempty"` // lines of that node's log
}

// MaxFindings bounds a result's list.
const MaxFindings = 100

// Conclude returns invalid if there is a violation, and otherwise unknown if
// there is a doubt. The first of them is the summary, and failing that allWell.
func Conclude(violations, doubts []Finding, allWell string) Result {
	verdict, findings := Invalid, violations
	if len(violations) == 0 {
		verdict, findings = Unknown, doubts
	}
	if len(findings) == 0 {
		return Result{Verdict: Valid, Summary: allWell}
	}
	summary := findings[0].Text
	if len(findings) > 1 {
		summary += fmt.Sprintf(" (and %d more)", len(findings)-1)
	}
	return Result{Verdict: verdict, Summary: summary, Findings: findings[:min(len(findings), MaxFindings)]}
}
