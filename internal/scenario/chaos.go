package scenario

import (
	"fmt"
	"strings"
	"time"

	"github.com/rift-harness/rift/nemesis"
)

// The durations that Rift itself gives, by default and in the bundled scenarios,
// suit election timeouts up to slowTimeout. A slower store gets as many of its
// timeouts as the bundled chaos gives to that one.
const (
	slowTimeout = time.Second
	slowChaos   = 20
)

// fitChaos lengthens chaos for a slow store, unless the user chose its duration,
// and refuses a duration in which no seed could draw a fault.
func (v *Variant) fitChaos() error {
	if v.Chaos == nil {
		return nil
	}
	given, timeout := v.source.Get("duration"), v.Cluster.ElectionTimeout
	if timeout > slowTimeout && (given == nil || strings.Contains(given.Place, " (bundled):")) {
		v.Duration = nemesis.Span{Timeouts: slowChaos}
	}
	if length := v.Length(v.Duration); length > 0 && length <= nemesis.ChaosBegins*timeout {
		return v.ErrorAt(fmt.Errorf("chaos can draw no fault in %v, since the system's election timeout is %v: leave duration out, or give one such as %det",
			length, timeout, slowChaos), "duration")
	}
	return nil
}
