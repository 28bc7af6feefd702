package plugin

import (
	"iter"
	"slices"
)

// A Registry holds the kinds of fault, of workload or of check, in the order of
// Compare. Only init functions change it, so it has no lock.
type Registry[Kind any] struct {
	Compare func(a, b Kind) int

	names []string
	kinds []Kind
}

// Add puts a kind in its place.
func (r *Registry[Kind]) Add(name string, k Kind) {
	i, _ := slices.BinarySearchFunc(r.kinds, k, r.Compare)
	r.names, r.kinds = slices.Insert(r.names, i, name), slices.Insert(r.kinds, i, k)
}

// Find returns the kind of that name, or the zero Kind.
func (r *Registry[Kind]) Find(name string) (k Kind) {
	if i := slices.Index(r.names, name); i >= 0 {
		return r.kinds[i]
	}
	return k
}

// All goes through the kinds without copying the list.
func (r *Registry[Kind]) All() iter.Seq[Kind] { return slices.Values(r.kinds) }

// Kinds returns every kind.
func (r *Registry[Kind]) Kinds() []Kind { return slices.Clone(r.kinds) }

// Names returns the name of every kind.
func (r *Registry[Kind]) Names() []string { return slices.Clone(r.names) }
