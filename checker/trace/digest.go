package trace

// Digested is the event that gives one node's [Digest], after the final reads.
const Digested EventType = "digest"

// A Digest is a store's own summary of one node's copy. Two nodes at the same
// Revision and Compacted must have the same Sum.
type Digest struct {
	Revision  uint64 `json:"revision"`            // the last that the node has applied
	Compacted uint64 `json:"compacted,omitempty"` // where the history that Sum covers begins
	Sum       string `json:"sum"`
}
