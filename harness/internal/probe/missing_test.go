package probe

import (
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/workloads"
)

func TestAMissingFieldLosesOnlyItself(t *testing.T) {
	s := withStatus(t, "  command: [ask]\n  term: {match: 'epoch (\\d+)'}\n  role: {match: 'mode (\\w+)'}\n  id: {match: 'id (\\w+)'}\n")
	p := New(s, []workloads.Member{{Name: "n1", Address: "10.0.0.1"}}, time.Now())
	for _, step := range []struct {
		page   string
		want   trace.Sample
		unseen bool
	}{
		{"epoch 1 mode follower", trace.Sample{Term: 1, Role: trace.Follower, Missing: "id"}, true}, // It has never shown an id.
		{"epoch 1 mode follower id a", trace.Sample{Term: 1, Role: trace.Follower}, false},
		{"epoch 1 mode follower", trace.Sample{Term: 1, Role: trace.Follower, Missing: "id"}, false},
		{"mode candidate", trace.Sample{Role: trace.Candidate, Missing: "term id"}, true},
		{"epoch 99999999999999999999 mode leader id a", trace.Sample{Role: trace.Leader, Missing: "term"}, true},
		{"epoch 2 id a", trace.Sample{Term: 2, Missing: "role"}, true},
		{"not serving", trace.Sample{}, true},
	} {
		samples, err := p.sample(t.Context(), nil, Target{
			Target: workloads.Target{Node: "n1"}, Running: func() bool { return true },
			Command: func(time.Duration) ([]byte, error) { return []byte(step.page), nil },
		})
		got, unseen := samples[0], samples[0].Error != ""
		if got.Error = ""; err != nil || got != step.want || unseen != step.unseen {
			t.Errorf("%q gave %+v, %v, want %+v", step.page, got, err, step.want)
		}
	}
}
