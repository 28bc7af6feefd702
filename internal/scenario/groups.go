package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/checker/trace"
)

// ValidateGroups finds a fault that names none of the store's Raft groups. Unless
// the system file lists them, they are known only once the cluster serves.
func (v *Variant) ValidateGroups(names []string) error {
	for i, f := range v.Faults {
		if f.Group != "" && !slices.Contains(names, f.Group) {
			return v.ErrorAt(unknownGroup(f.Group, names), "faults", strconv.Itoa(i), "group")
		}
	}
	return nil
}

func unknownGroup(name string, names []string) error {
	if len(names) == 0 || names[0] == "" {
		return errors.New("this names a Raft group, and the store's status shows none")
	}
	return fmt.Errorf("unknown group %q: the store has %.500s", name, strings.Join(names, ", "))
}

// validateListedGroups does what can be done before a cluster exists.
func (v *Variant) validateListedGroups() error {
	if st := v.Store.Status; st != nil && !v.Store.StatusByGroup() && (st.Groups != nil || (st.Role != nil && st.Role.Driver)) {
		return nil
	}
	names := v.Store.GroupNames()
	for i, a := range v.Assert {
		// A client may name groups that nothing else does.
		if a.Group != "" && len(names) > 0 && !slices.Contains(names, a.Group) {
			return v.ErrorAt(unknownGroup(a.Group, names), "assert", strconv.Itoa(i), "group")
		}
	}
	return v.ValidateGroups(names)
}

// SettleTerms is for a system whose term is optional. Unless every node showed one
// before the cluster served, the run counts as one without terms, and its samples
// lose theirs.
func (v *Variant) SettleTerms(events []trace.Event, samples []trace.Sample) {
	if !v.Store.Status.OptionalTerm() {
		return
	}
	ready, _ := trace.Find(events, trace.Ready)
	shown := map[string]bool{}
	for _, s := range samples {
		if s.Time <= ready.Time {
			shown[s.Node] = shown[s.Node] || s.Term > 0
		}
	}
	for _, showed := range shown {
		v.termless = v.termless || !showed
	}
	for i := 0; i < len(samples) && v.termless; i++ {
		samples[i].Term = 0
	}
}
