package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
)

// An inquiry looks for known patterns behind a run's violations. Each of its
// sentences states what was recorded, and only then where to look. Where no
// pattern fits it says nothing, since a wrong lead costs more than none.
type inquiry struct {
	run    *rundir.Run
	result *rundir.Result
	faults []checker.Fault
	group  string // of several Raft groups, the one that the finding in hand is about
}

func likelyCauses(run *rundir.Run, r *rundir.Result) []string {
	q := inquiry{run, r, run.Timeline().Faults, ""}
	disruption := q.disruptiveNode()
	var causes []string
	// Outages need no cause of their own where a node keeps forcing elections.
	for _, cause := range []string{q.staleRead(), q.lostWrite(), q.forgottenTerm(), cmp.Or(disruption, q.stalledWrites())} {
		if cause != "" {
			causes = append(causes, clip(cause))
		}
	}
	return causes
}

// violations returns those findings of a failed check that name a node.
func (q inquiry) violations(check checker.Name) []checker.Finding {
	c := q.result.Checks[check]
	if c.Verdict != checker.Invalid {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Findings), func(f checker.Finding) bool { return len(f.Nodes) == 0 })
}

// seen returns the last look at a node up to a time. For a store with several
// Raft groups it returns none, unless a finding has said which is meant.
func (q inquiry) seen(node string, at time.Duration) (last trace.Sample) {
	for _, s := range q.run.Samples {
		if s.Node == node && q.concerns(s.Group) && s.Time <= at && s.Error == "" {
			last = s
		}
	}
	return last
}

func (q inquiry) concerns(group string) bool {
	return len(q.run.Timeline().Groups) < 2 || group == q.group
}

// where starts a sentence about the group in hand, if there is one.
func (q inquiry) where() string {
	if q.group == "" {
		return ""
	}
	return "In group " + q.group + ", "
}

// A severance is what cuts did to one node at one moment.
type severance struct {
	words string // such as "could send but not hear"; empty if no link of its was cut
	since time.Duration
	peers int // those that were up, and had a whole link with it both ways
}

func (q inquiry) isolation(node string, at time.Duration) severance {
	var p severance
	var down []string
	cut := map[trace.Link]bool{}
	for _, f := range q.run.Timeline().InForce(checker.Interval{From: at, To: at}) {
		if !f.Total {
			continue
		}
		down = append(down, f.Nodes...)
		for _, l := range f.Links {
			if l.From == node || l.To == node {
				cut[l], p.since = true, max(p.since, f.Time)
			}
		}
	}
	var deaf, mute []string
	nodes := q.run.Variant.Cluster.Nodes
	for _, peer := range nodes {
		in, out := cut[trace.Link{From: peer, To: node}], cut[trace.Link{From: node, To: peer}]
		if in {
			deaf = append(deaf, peer)
		}
		if out {
			mute = append(mute, peer)
		}
		if !in && !out && peer != node && !slices.Contains(down, peer) {
			p.peers++
		}
	}
	switch all := len(nodes) - 1; {
	case len(deaf)+len(mute) == 0:
	case len(deaf) == all && len(mute) == all:
		p.words = "was cut off from every other node"
	case len(deaf) == all && len(mute) == 0:
		p.words = "could send but not hear"
	case len(deaf) == 0 && len(mute) == all:
		p.words = "could hear but not send"
	case slices.Equal(deaf, mute):
		p.words = "was cut off from " + list(deaf)
	case len(deaf) > 0:
		p.words = "could not hear " + list(deaf)
	default:
		p.words = "could not send to " + list(mute)
	}
	return p
}

// disruptiveNode explains a node that a cut keeps standing for election.
func (q inquiry) disruptiveNode() string {
	streaks := q.violations(checker.Terms)
	if len(streaks) == 0 {
		return ""
	}
	node, from, to := streaks[0].Nodes[0], streaks[0].From, streaks[0].To
	q.group = streaks[0].Group
	p := q.isolation(node, from)
	before, after := q.seen(node, p.since), q.seen(node, to)
	if p.words == "" || after.Term <= before.Term {
		return ""
	}
	text := q.where() + fmt.Sprintf("%s %s from %s. Its term rose from %d to %d", node, p.words, trace.Seconds(p.since), before.Term, after.Term)
	losses, deposed := q.violations(checker.Elections), 0
	for _, f := range losses {
		if len(f.Nodes) > 1 && f.Nodes[0] == node && f.Group == q.group {
			deposed++
		}
	}
	switch {
	case deposed == 1:
		text += ", and it deposed a healthy leader once"
	case deposed > 0 && len(losses) == checker.MaxFindings:
		text += fmt.Sprintf(", and it deposed a healthy leader at least %d times", deposed)
	case deposed > 0:
		text += fmt.Sprintf(", and it deposed a healthy leader %d times", deposed)
	}
	if slices.ContainsFunc(q.run.Samples, func(s trace.Sample) bool {
		return s.Node == node && q.concerns(s.Group) && s.Role == trace.PreCandidate && s.Time >= from && s.Time <= to
	}) {
		return text + ". It did poll first: look at who grants it pre-votes, and at whether it waits for a quorum of them."
	}
	return text + ". Look at PreVote, which keeps a node that cannot win from raising its term."
}

// staleRead explains a stale read by the role of the node that answered it.
func (q inquiry) staleRead() string {
	c := q.result.Counterexample
	if c == nil || c.Anomaly != "stale read" {
		return ""
	}
	// Of the reads that a counterexample needs, the stale one is the last to begin.
	var read consistency.Operation
	for _, op := range c.Ops {
		if op.F == "read" && op.Outcome == "ok" {
			read = op
		}
	}
	at := time.Duration(read.InvokeTime)
	for op := range q.run.Operations() {
		if op.Invoked().Index == read.InvokeIndex {
			q.group = op.Group()
			break
		}
	}
	s := q.seen(read.Node, at)
	text := fmt.Sprintf("%s answered a read at %s with a value that had been overwritten.", read.Node, trace.Seconds(at))
	cut := ""
	if p := q.isolation(read.Node, at); p.words != "" {
		cut = fmt.Sprintf(", and %s from %s", p.words, trace.Seconds(p.since))
	}
	if s.Role != "" && s.Role != trace.Leader && cut == "" && !q.seenLater(c, read) {
		return text + " No later read shows the newer value either, so that write may have been lost rather than this node behind."
	} else if s.Role != "" && s.Role != trace.Leader {
		return fmt.Sprintf("%s It was a %s%s. Look at whether nodes answer reads from their own state, without asking the leader (ReadIndex).", text, s.Role, cut)
	}
	for _, e := range q.result.Elections {
		if s.Role == trace.Leader && q.concerns(e.Group) && e.Term > s.Term && e.Time <= at && e.Winner != read.Node {
			return fmt.Sprintf("%s It still claimed to lead term %d%s, but %s had won term %d. Look at leader leases, and at whether a leader checks with a quorum before it reads.",
				text, s.Term, cut, e.Winner, e.Term)
		}
	}
	return ""
}

// seenLater reports whether a write that a stale read missed was still there for
// a read that began no sooner. Only then is the fault the reader's.
func (q inquiry) seenLater(c *consistency.Counterexample, stale consistency.Operation) bool {
	for op := range q.run.Operations() {
		if op.IsRead() && op.Invoked().Index > stale.InvokeIndex && op.Key().String() == c.Key && slices.ContainsFunc(c.Ops, func(write consistency.Operation) bool {
			return write.F != "read" && write.Value != stale.Value && write.Value == op.Output().String()
		}) {
			return true
		}
	}
	return false
}

// lostWrite tells a few nodes that went astray from writes that the cluster
// lost: by a leader that had no quorum to give them to, or by nodes that went
// down as they were acknowledged.
func (q inquiry) lostWrite() string {
	const advice = "Look at whether writes are acknowledged before a quorum has them on disk."
	for _, f := range q.violations(checker.Durability) {
		for _, e := range q.faults {
			if e.Excuse.TakesData && e.To >= f.To {
				return fmt.Sprintf("Writes that were acknowledged up to %s are missing on %s, and %q took data off the disk at %s. "+
					"Look at whether writes are synced before they are acknowledged, and at how a node makes up for what its disk has lost.",
					trace.Seconds(f.To), list(f.Nodes), e.Text, trace.Seconds(e.Time))
			}
		}
		if cluster := q.run.Variant.Cluster; len(cluster.Nodes)-len(f.Nodes) >= cluster.Quorum() {
			return fmt.Sprintf("Acknowledged writes were missing at the end, but only on %s. Look at how a node that fell behind catches up: snapshots, and the replay of its log.", list(f.Nodes))
		}
		if s, p := q.strandedLeader(f.To); s.Node != "" {
			return fmt.Sprintf("%s led, though it %s from %s, and could reach no quorum. Writes that were acknowledged up to %s were lost. %s",
				s.Node, p.words, trace.Seconds(p.since), trace.Seconds(f.To), advice)
		}
		for _, e := range q.faults {
			if len(e.Nodes) > 0 && e.Total && !e.Wipe && (e.Time-f.To).Abs() <= q.run.Variant.Cluster.ElectionTimeout {
				return fmt.Sprintf("Writes that were acknowledged up to %s were lost, and %q struck at %s. %s", trace.Seconds(f.To), e.Text, trace.Seconds(e.Time), advice)
			}
		}
	}
	return ""
}

// strandedLeader finds a node that claimed to lead while it could reach no quorum.
func (q inquiry) strandedLeader(at time.Duration) (trace.Sample, severance) {
	cluster := q.run.Variant.Cluster
	for _, node := range cluster.Nodes {
		if p := q.isolation(node, at); p.words != "" && p.peers+1 < cluster.Quorum() {
			if s := q.seen(node, at); s.Role == trace.Leader {
				return s, p
			}
		}
	}
	return trace.Sample{}, severance{}
}

// forgottenTerm explains a term that fell while its node was down.
func (q inquiry) forgottenTerm() string {
	for _, f := range q.violations(checker.OneLeader) {
		node := f.Nodes[0]
		q.group = f.Group
		for _, e := range slices.Backward(q.faults) {
			if !slices.Contains(e.Nodes, node) || e.Time > f.From {
				continue
			}
			if before, after := q.seen(node, e.Time), q.seen(node, f.To); !e.Wipe && after.Term < before.Term {
				return q.where() + fmt.Sprintf("%s had term %d before %q at %s, and term %d after it. Look at whether term and vote are synced to disk before they are acted on.",
					node, before.Term, e.Text, trace.Seconds(e.Time), after.Term)
			}
			break
		}
	}
	return ""
}

// stalledWrites explains an outage by a leader that stayed without a quorum.
func (q inquiry) stalledWrites() string {
	c := q.result.Checks[checker.Availability]
	if c.Verdict != checker.Invalid || len(c.Findings) == 0 {
		return ""
	}
	middle := (c.Findings[0].From + c.Findings[0].To) / 2
	q.group = c.Findings[0].Group
	s, p := q.strandedLeader(middle)
	replaced := slices.ContainsFunc(q.result.Elections, func(e checker.Election) bool { return q.concerns(e.Group) && e.Term > s.Term && e.Time <= middle })
	if s.Node == "" || replaced || s.Time-p.since <= 2*q.run.Variant.Cluster.ElectionTimeout {
		return ""
	}
	return q.where() + fmt.Sprintf("%s %s from %s, and could reach no quorum, yet it still led at %s and nobody had replaced it. Look at CheckQuorum, which makes such a leader step down.",
		s.Node, p.words, trace.Seconds(p.since), trace.Seconds(s.Time))
}

// list joins words as a sentence does.
func list[T ~string](words []T) string {
	var b strings.Builder
	for i, word := range words {
		if i > 0 && i == len(words)-1 {
			b.WriteString(" and ")
		} else if i > 0 {
			b.WriteString(", ")
		}
		b.WriteString(string(word))
	}
	return b.String()
}
