package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/retry"
)

// An admin is one of the system file's admin actions, aimed at a node.
type admin struct {
	Action string `json:"action"`
	Nodes
}

// The admin actions whose meaning Rift knows. Any other is done once, unless it
// is a [LastingAction].
const (
	TransferAction = "transfer" // makes the node the leader
	RemoveAction   = "remove"   // takes it out of the cluster
	AddAction      = "add"      // undoes that, with a new, empty member
	CompactAction  = "compact"  // discards old data, which excuses nothing
)

// fewestNodes is the smallest cluster in which an action makes sense.
var fewestNodes = map[string]int{TransferAction: 2, RemoveAction: 3}

func init() {
	kind := Kind{Name: "admin", About: "Runs one of the system file's actions, such as a handover or a change of members."}
	for _, label := range []string{kind.Name, TransferAction, RemoveAction, CompactAction} {
		actions := func(c Cluster) []string {
			return slices.DeleteFunc(slices.Clone(c.Actions), func(action string) bool { return (&admin{Action: action}).Label() != label })
		}
		kind.Chaos = append(kind.Chaos, Draw{
			Name:     ChaosKind(label),
			Possible: func(c Cluster) bool { return len(actions(c)) > 0 && len(c.Voters) >= fewestNodes[label] },
			Fault: func(d *Dice) Fault {
				node := d.Member()
				if label == TransferAction && d.Cluster.ShowsLeader {
					node.Node = Selector{"follower"}
				}
				return &admin{OneOf(d, actions(d.Cluster)...), node}
			},
		})
	}
	Define[admin](kind)
}

func (f *admin) action() string { return strings.ToLower(f.Action) }

// Label tells the known actions apart in the fault log.
func (f *admin) Label() string {
	if slices.Contains([]string{TransferAction, RemoveAction, CompactAction}, f.action()) {
		return f.action()
	}
	return "admin"
}

// Actions lets the controller make sure that the client can do them.
func (f *admin) Actions() []string {
	if f.action() == RemoveAction {
		return []string{RemoveAction, AddAction}
	}
	return []string{f.action()}
}

func (f *admin) Validate(a Aim) error {
	switch c := a.Cluster; {
	case !slices.Contains(c.Actions, f.action()):
		return fmt.Errorf("%q is not one of the system's admin actions %v; add is done by ending a remove", f.Action, c.Actions)
	case len(c.Voters) < fewestNodes[f.action()]:
		return fmt.Errorf("%s needs more nodes than %d", f.action(), len(c.Voters))
	case slices.ContainsFunc(a.Nodes, func(node string) bool { return !c.IsMember(node) }):
		return fmt.Errorf("%s is for nodes that serve or vote, which are %s", f.action(), strings.Join(c.Members(), ", "))
	case f.action() == RemoveAction && len(a.Nodes) > 1:
		return errors.New("members are removed one at a time")
	}
	return nil
}

func (f *admin) Describe(a Aim) string {
	switch f.action() {
	case TransferAction:
		return "transfer leadership to " + a.Nodes[0]
	case RemoveAction:
		return "remove " + a.Nodes[0] + " from the cluster"
	}
	if f.lasts(a.Cluster) {
		return a.Text(f.action() + " on")
	}
	return f.action() + " on " + a.Nodes[0]
}

func (f *admin) lasts(c Cluster) bool { return c.Lasting[f.action()] != LastingAction{} }

func (f *admin) Takes(c Cluster) time.Duration {
	if f.action() == RemoveAction || f.lasts(c) {
		return 0
	}
	return 2 * c.ElectionTimeout
}

func (*admin) Between(context.Context, *Strike) {}

// actionPause is the rest between two tries of an action.
const actionPause = 50 * time.Millisecond

// Apply counts the node that carries the action out as hit too, so that a leader
// which is asked to hand over may.
func (f *admin) Apply(ctx context.Context, s *Strike) (Undo, error) {
	if f.action() == RemoveAction {
		return remove(ctx, s)
	} else if f.lasts(s.Cluster) {
		return s.EachNode(func(n Node) (Undo, error) { return f.applyLasting(ctx, s, n), nil })
	}
	target := s.Nodes[0]
	carrier := s.Carrier(f.action(), target, 0)
	s.Nodes = slices.Compact([]string{target, carrier.Name()})
	trying, cancel := context.WithTimeout(ctx, 3*s.Cluster.ElectionTimeout)
	defer cancel()
	impact := trace.Impact{Node: carrier.Name(), Met: 1, Text: "carried it out"}
	err := retry.Until(trying, actionPause, func() error {
		err := carrier.Administer(ctx, f.action(), target)
		if errors.Is(err, ErrInterrupted) {
			impact.Text = "was killed before it answered"
			return nil
		}
		return err
	})
	if err != nil {
		if impact.Met, impact.Text = 0, "failed at it: "+err.Error(); !s.Drawn {
			s.Doubt(f.Describe(s.Aim) + ", which failed: " + err.Error())
		}
	}
	return func() (trace.Evidence, error) { return trace.Evidence{Impacts: []trace.Impact{impact}}, nil }, nil
}

// Bit needs no evidence of a removal, which ends only once it has worked. Runs of
// format 1 have none for any action.
func (*admin) Bit(e trace.Evidence) bool { return len(e.Impacts) == 0 || e.Met() }

// Excuse gives an action of the system's own the benefit of the doubt, since it
// may block a node or unseat a leader by design.
func (f *admin) Excuse(c Cluster) Excuse {
	switch f.action() {
	case CompactAction:
		return Excuse{}
	case RemoveAction:
		return Excuse{Grace: Fixed(time.Second), Wiped: true, Removed: true}
	}
	if c.Lasting[f.action()].Exits {
		return Excuse{Grace: Fixed(max(time.Second, c.ElectionTimeout)), Restarts: true}
	}
	return Excuse{Grace: Fixed(c.ElectionTimeout)}
}
