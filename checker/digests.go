package checker

import (
	"fmt"

	"github.com/rift-harness/rift/checker/trace"
)

// compareDigests adds the store's own digests to the verdict on the final reads.
// They cover old revisions too, and so show an entry that one node skipped even
// if later writes have hidden it from every read.
func (t *Timeline) compareDigests(r Result) Result {
	var seen []trace.Event
	var violations []Finding
	alike := true
	for _, e := range t.Events {
		if e.Type != trace.Digested || len(e.Nodes) != 1 {
			continue
		}
		for _, other := range seen {
			var text string
			switch a, b := e.Digest, other.Digest; {
			case a.Revision != b.Revision:
				text = fmt.Sprintf("%s ends at revision %d, and %s at %d", e.Nodes[0], a.Revision, other.Nodes[0], b.Revision)
			case a.Compacted != b.Compacted:
				alike = false
			case a.Sum != b.Sum:
				text = fmt.Sprintf("at revision %d, %s has %.64q and %s has %.64q", a.Revision, e.Nodes[0], a.Sum, other.Nodes[0], b.Sum)
			}
			if text != "" {
				violations = append(violations, Finding{From: t.Load.To, To: t.Load.To, Nodes: []string{e.Nodes[0], other.Nodes[0]}, Text: "replicas' digests differ: " + text})
				break
			}
		}
		seen = append(seen, e)
	}
	switch {
	case len(violations) > 0 && r.Verdict == Invalid:
		r.Findings = append(r.Findings[:min(len(r.Findings), MaxFindings-1)], violations[0])
	case len(violations) > 0:
		return Conclude(violations, nil, "")
	case !alike:
		r.qualify("the nodes had compacted to different revisions, so not all digests were compared")
	case len(seen) > 1 && r.Verdict == Valid:
		r.Summary += fmt.Sprintf("; the digests of %d nodes are equal", len(seen))
	}
	return r
}
