package consistency

import (
	"errors"
	"strings"
	"testing"

	"github.com/rift-harness/rift/checker/consistency/internal/decide"
	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

func TestADeciderThatLiesGivesAnErrorAndNoVerdict(t *testing.T) {
	h, err := history.Parse(`0 :invoke :write 1
		1 :invoke :read nil
		0 :ok :write 1
		1 :ok :read 1
		0 :invoke :write 2
		0 :ok :write 2`)
	if err != nil {
		t.Fatal(err)
	}
	for want, order := range map[string][]int32{
		"the model refuses operation 1": {1, 0, 2},
		"operation 0 is placed after":   {2, 0, 1},
		"operation 2 is left out":       {0, 1},
		"operation 1 is placed twice":   {0, 1, 1, 2},
		"Porcupine finds an order":      nil,
	} {
		initial, _ := h.Lookup("nil")
		tally, _ := NewTally(Options{}, 1)
		c := tally.newCheck(t.Context(), h)
		l, _ := newLinearizable(c, initial)
		l.decide = func(_ *limit.Budget, _ *model.Spec, ops []model.Op) (decide.Outcome, error) {
			if order == nil {
				return decide.Outcome{Verdict: judgement.Invalid, Core: ops}, nil
			}
			return decide.Outcome{Verdict: judgement.Valid, Order: order}, nil
		}
		c.sorted = c.split()
		err = c.run(l)
		if r := tally.Result(); !errors.Is(err, ErrDisagreement) || !strings.Contains(err.Error(), want) || r.Verdict != "unknown" {
			t.Errorf("got %q and %v, want %s", r.Verdict, err, want)
		}
	}
}
