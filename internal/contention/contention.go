// Package contention recognises the errors of operations that lost to other operations.
package contention

import (
	"slices"
	"strings"
)

// phrases are those of the stores, and of the lock workload.
var phrases = []string{
	"conflict", "deadlock", "could not serialize", "sqlstate 40001", "record has changed",
	"the lock is taken", "the lease is over", "fenced off",
}

// In reports whether an error's text says that the operation lost to another.
func In(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
