package nemesis

import (
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// Drop says what a cut does to packets.
type Drop string

// The ways to cut.
const (
	DropAll     Drop = "all"     // every packet, at the sender; the default
	DropPayload Drop = "payload" // all but TCP handshakes and bare ACKs
	DropReject  Drop = "reject"  // every packet, and TCP senders get a reset
	DropSilent  Drop = "silent"  // every packet, at the receiver, so that a UDP sender gets no error
)

// Choices lists the ways to cut.
func (Drop) Choices() []string { return []string{"all", "payload", "reject", "silent"} }

// AtSender reports whether there is a cut, and the sender's firewall makes it.
func (d Drop) AtSender() bool { return d != "" && d != DropSilent }

// A Harm is what happens to the packets of a link: a cut, if Drop is set, and
// otherwise a degradation.
type Harm struct {
	Ports []uint16 `json:",omitempty"` // at either end; all, if empty
	Drop  Drop     `json:",omitempty"`

	Loss      Percent       `json:",omitempty"`
	Duplicate Percent       `json:",omitempty"`
	Hold      Percent       `json:",omitempty"` // the share of packets that Delay applies to; all, if zero
	Delay     time.Duration `json:",omitempty"`
	Jitter    time.Duration `json:",omitempty"`
	Rate      Rate          `json:",omitempty"`
}

// Covers reports whether a packet to or from that port is harmed.
func (h Harm) Covers(port uint16) bool { return len(h.Ports) == 0 || slices.Contains(h.Ports, port) }

// A Rule is one fault's harm on one link.
type Rule struct {
	trace.Link
	Harm
	ID int // of the fault's start event
}

// Rules returns the harm's rule on each of the links.
func (h Harm) Rules(id int, links []trace.Link) []Rule {
	rules := make([]Rule, len(links))
	for i, link := range links {
		rules[i] = Rule{link, h, id}
	}
	return rules
}
