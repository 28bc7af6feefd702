package checker

import (
	"testing"

	"github.com/rift-harness/rift/checker/trace"
)

func TestProgressIsOwedWhileEnoughOfAnotherKindIsThere(t *testing.T) {
	with := func(needed int, faults func(*script)) func(*script) {
		return func(s *script) {
			locks := []string{"lock1", "lock2", "lock3"}
			s.Nodes = append(s.Nodes, locks...)
			s.Kinds = []trace.Kind{{Name: "lock", Nodes: locks, Needed: needed}}
			faults(s)
			s.outage(2100, 7000)
		}
	}
	try(t, Availability, []trial{
		{name: "one of three is down", want: invalid, write: with(2, func(s *script) { s.kill(2000, 7000, "lock1") })},
		{name: "two are", want: valid, write: with(2, func(s *script) { s.kill(2000, 7000, "lock1", "lock2") })},
		{name: "all are needed", want: valid, write: with(3, func(s *script) { s.kill(2000, 7000, "lock1") })},
		{name: "none is", want: invalid, write: with(0, func(s *script) { s.kill(2000, 7000, "lock1", "lock2", "lock3") })},
		{name: "they cannot reach each other", want: valid, write: with(2, func(s *script) { s.cut(2000, 7000, "lock1-lock2 lock1-lock3 lock2-lock3") })},
		{name: "they are back in time", want: invalid, write: with(2, func(s *script) { s.kill(2000, 2500, "lock1", "lock2") })},
	})
}
