// Package examples holds no code. Three of its directories describe a
// store and catch a stale read: http with no client code, exec with a Python
// client, and go from a Go test. In hashicorp-raft are a whole small store on
// that library, and a scenario for one of its bugs. In groups is a store with two
// Raft groups.
package examples
