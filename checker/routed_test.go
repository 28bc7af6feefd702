package checker

import (
	"testing"

	"github.com/rift-harness/rift/checker/history"
)

func TestAvailabilityWhereOnlyThePrimaryServes(t *testing.T) {
	routed := func(more func(*script)) func(*script) {
		return func(s *script) {
			s.Routed, s.edit = true, func(_ int, e *history.Event) {
				if e.Node != "n1" {
					e.Type = history.Fail
				}
			}
			more(s)
		}
	}
	try(t, Availability, []trial{
		{name: "followers refuse", want: Valid, write: routed(func(*script) {})},
		{name: "clients are cut off from the primary", want: Valid, write: routed(func(s *script) {
			s.cut(1000, 7000, "clients-n1")
			s.outage(1000, 7000)
		})},
		{name: "clients are cut off from a follower", want: Invalid, says: "no write succeeded", write: routed(func(s *script) {
			s.cut(1000, 7000, "clients-n2")
			s.outage(1000, 7000)
		})},
		{name: "nobody replaces a primary that is cut off from all", want: Invalid, says: "no write succeeded", write: routed(func(s *script) {
			s.cut(1000, 7000, "clients-n1 n1-n2 n1-n3")
			s.outage(1000, 7000)
		})},
	})
}
