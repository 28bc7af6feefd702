// Package kv is riftkv's state machine: a map, the commands that change it and
// their encodings. It does no I/O and imports only the standard library.
//
// A key that holds the empty string and a key that was never written are the
// same thing, so compare-and-set needs no special case for creating a key.
package kv

import (
	"strconv"
	"strings"
)

// An ID names one proposal. Each run of a node draws its own Origin at random,
// so an entry from another node or an earlier run never answers a new request.
type ID struct{ Origin, Sequence uint64 }

// A Verb says how a command's value meets what its key holds.
type Verb uint64

// The verbs.
const (
	Put    Verb = iota // replaces it
	Append             // goes after it
	Add                // is added to it; what is not a decimal integer counts as 0
	Commit             // is a [Txn], and the command has no key
)

// A Command changes one key or, if Conditional, does so only if it holds Old.
type Command struct {
	ID          ID
	Verb        Verb
	Key, Value  string
	Conditional bool
	Old         string
}

// A Result is what a command did.
type Result struct {
	Written bool
	Saw     string // what the key held beforehand
}

// against returns the result of c on a key that holds current.
func (c Command) against(current string) Result {
	return Result{Written: !c.Conditional || c.Old == current, Saw: current}
}

// After returns what c makes of a key that holds current, if it is written.
func (c Command) After(current string) string {
	switch c.Verb {
	case Append:
		return current + c.Value
	case Add:
		count, _ := strconv.ParseInt(current, 10, 64)
		by, _ := strconv.ParseInt(c.Value, 10, 64)
		return strconv.FormatInt(count+by, 10)
	}
	return c.Value
}

// A Store holds every key that has a value.
type Store map[string]string

// Apply carries out c.
func (s Store) Apply(c Command) Result {
	if c.Verb == Commit {
		return s.Commit(c.Txn())
	}
	result := c.against(s[c.Key])
	switch next := c.After(result.Saw); {
	case !result.Written:
	case next == "":
		delete(s, c.Key)
	default:
		s[c.Key] = next
	}
	return result
}

// List returns a copy of the keys that start with prefix.
func (s Store) List(prefix string) Store {
	found := Store{}
	for key, value := range s {
		if strings.HasPrefix(key, prefix) {
			found[key] = value
		}
	}
	return found
}
