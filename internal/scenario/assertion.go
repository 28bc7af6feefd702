package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// An Assertion states what must have happened in a window of the run.
type Assertion struct {
	From nemesis.Span `json:"from,omitzero"` // from the moment the cluster first serves
	To   nemesis.Span `json:"to,omitzero"`   // until the clients stop, if zero

	Group string `json:"group,omitempty"` // the Raft group that it is about; all, if empty

	// Nodes and Except pick whose clients the figures on operations are about.
	Nodes  nemesis.Selector `json:"nodes,omitempty"`
	Except nemesis.Selector `json:"except,omitempty"`
	Writes Amount           `json:"writes,omitempty"`
	checker.Figures[*Bound]
	// ClockAheadMS bounds every time that each of those nodes told, less the host's.
	ClockAheadMS *Bound `json:"clock_ahead_ms,omitempty"`

	// Led holds if one of its nodes led, and NeverLed if none did.
	Led        nemesis.Selector `json:"led,omitempty"`
	NeverLed   nemesis.Selector `json:"never_led,omitempty"`
	Stood      nemesis.Selector `json:"stood,omitempty"` // as a candidate
	NeverStood nemesis.Selector `json:"never_stood,omitempty"`
	Polled     nemesis.Selector `json:"polled,omitempty"` // as a pre-candidate

	// The isolation check must find each of Anomalies and none of NoAnomalies,
	// whether or not its level allows them.
	Anomalies   []checker.Anomaly `json:"anomalies,omitempty"`
	NoAnomalies []checker.Anomaly `json:"no_anomalies,omitempty"`
}

// An Amount says whether anything succeeded.
type Amount string

// The amounts.
const (
	Some Amount = "some"
	None Amount = "none"
)

// Choices lists the amounts.
func (Amount) Choices() []string { return []string{"some", "none"} }

// A Bound limits a figure. A plain number is both its ends.
type Bound struct {
	Min *checker.Figure `json:"min,omitempty"`
	Max *checker.Figure `json:"max,omitempty"`
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bound) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return fmt.Errorf("%q is neither a whole number nor a range such as {min: 1, max: 5}", text)
	}
	b.Min, b.Max = new(checker.Figure(n)), new(checker.Figure(n))
	return nil
}

// Holds reports whether a figure is within the bound.
func (b Bound) Holds(f checker.Figure) bool {
	return (b.Min == nil || f >= *b.Min) && (b.Max == nil || f <= *b.Max)
}

func (b Bound) String() string {
	switch {
	case b.Max == nil:
		return fmt.Sprint("at least ", *b.Min)
	case b.Min == nil:
		return fmt.Sprint("at most ", *b.Max)
	case *b.Min == *b.Max:
		return fmt.Sprint(*b.Min)
	}
	return fmt.Sprint("from ", *b.Min, " to ", *b.Max)
}

// A Sighting is an assertion's claim about who was seen in a role.
type Sighting struct {
	Key   string
	Nodes nemesis.Selector
	Role  trace.Role
	Seen  bool
}

// Sightings returns the assertion's claims about roles.
func (a Assertion) Sightings() []Sighting {
	var made []Sighting
	for _, s := range []Sighting{
		{"led", a.Led, trace.Leader, true},
		{"never_led", a.NeverLed, trace.Leader, false},
		{"stood", a.Stood, trace.Candidate, true},
		{"never_stood", a.NeverStood, trace.Candidate, false},
		{"polled", a.Polled, trace.PreCandidate, true},
	} {
		if len(s.Nodes) > 0 {
			made = append(made, s)
		}
	}
	return made
}

// validateAssertion returns what is wrong with an assertion, and in which field.
func (v *Variant) validateAssertion(a Assertion) (field string, err error) {
	from, to := v.Length(a.From), v.Length(a.To)
	if from >= v.Length(v.Duration) || (to > 0 && to <= from) {
		return "from", fmt.Errorf("the window from %v is empty, or after the run's end", from)
	}
	claims := len(a.Sightings())
	needsTerms := a.TermGrowth != nil || a.SplitVotes != nil
	needsRoles := claims > 0 || a.LeaderChanges != nil || a.FailoverMS != nil
	if (needsTerms && !v.Setup().ShowsTerms) || (needsRoles && !v.Cluster.ShowsLeader) {
		return "", errors.New("this asserts on terms or roles, and the system file does not say where to find them")
	}
	if v.Setup().Workload.Command && (a.Writes != "" || cmp.Or(a.OpsOK, a.OpsFail, a.OpsInfo, a.WritesOK, a.LongestOutageMS, a.FailoverMS) != nil) {
		return "", errors.New("this asserts on operations, and Rift does not see those of a command")
	}
	if a.ClockAheadMS != nil && (v.Store.Status == nil || v.Store.Status.Time == nil) {
		return "clock_ahead_ms", errors.New("this asserts on clocks, and the system file's status has no `time`")
	}
	if kinds := len(a.Anomalies) + len(a.NoAnomalies); kinds > 0 {
		if claims += kinds; v.Workload.Name.Kind().Transactions == "" {
			return "", fmt.Errorf("this asserts on anomalies, and the %s workload has no transactions", v.Workload.Name)
		} else if !a.From.IsZero() || !a.To.IsZero() || len(a.Nodes)+len(a.Except)+len(a.Group) > 0 {
			return "", errors.New("anomalies are those of the whole history: assert them without from, to, group, nodes and except")
		}
	}
	bounds := maps.Collect(a.All())
	bounds["clock_ahead_ms"] = a.ClockAheadMS
	for _, name := range slices.Sorted(maps.Keys(bounds)) {
		b := bounds[name]
		if b == nil {
			continue
		}
		if claims++; (b.Min == nil && b.Max == nil) || (b.Min != nil && !b.Holds(*b.Min)) {
			return name, fmt.Errorf("%s needs a number, or a min that is no more than its max", name)
		}
	}
	if claims == 0 && a.Writes == "" {
		return "", errors.New("this assertion states nothing")
	}
	for _, s := range append(a.Sightings(), Sighting{Key: "nodes", Nodes: a.Nodes}, Sighting{Key: "except", Nodes: a.Except}) {
		if _, err := v.Cluster.Named(s.Nodes, nil); err != nil {
			return s.Key, err
		}
	}
	return "", nil
}
