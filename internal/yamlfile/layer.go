package yamlfile

import (
	"fmt"
	"slices"
	"strings"
)

// IsMapping reports whether the node has keys, or is empty and so could.
func (n *Node) IsMapping() bool { return n.kind == mapping || n.kind == null }

// Without returns the mapping less some keys.
func (n *Node) Without(keys ...string) *Node {
	out := *n
	out.Items = slices.DeleteFunc(slices.Clone(n.Items), func(item *Node) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, item.Key) })
	})
	return &out
}

// Only returns the mapping less all keys but one, which it has.
func (n *Node) Only(key string) *Node {
	out := *n
	out.Items = []*Node{n.Get(key)}
	return &out
}

// Merge lays top over n: mappings merge key by key, and anything else
// replaces what was there.
func (n *Node) Merge(top *Node) *Node {
	if n == nil || n.kind != mapping || top.kind != mapping {
		return top
	}
	out := *n
	out.Items = slices.Clone(n.Items)
	for _, item := range top.Items {
		if i := n.index(item.Key); i >= 0 {
			out.Items[i] = n.Items[i].Merge(item)
		} else {
			out.Items = append(out.Items, item)
		}
	}
	return &out
}

// Set returns the tree with one value replaced. The assignment reads
// params.pre_vote=false or faults.0.for=3s, and its value is YAML.
func (n *Node) Set(assignment string) (*Node, error) {
	place := "--set " + assignment
	path, text, ok := strings.Cut(assignment, "=")
	keys := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[] ", r) })
	if !ok || len(keys) == 0 || len(keys) > maxDepth {
		return nil, fmt.Errorf("%s: write it as path=value", place)
	}
	value, err := parse([]byte(text), ".", func(int) string { return place })
	if err != nil {
		return nil, err
	}
	return n.set(keys, value)
}

func (n *Node) set(keys []string, value *Node) (*Node, error) {
	if len(keys) == 0 {
		return value, nil
	}
	// A lone value is item 0 of the list that it stands for.
	if keys[0] == "0" && len(keys) > 1 && n != nil && n.kind == mapping && n.Get("0") == nil {
		return n.set(keys[1:], value)
	}
	out := Node{Place: value.Place, kind: mapping}
	if n != nil && (n.kind == mapping || n.kind == list) {
		out = *n
		out.Items = slices.Clone(n.Items)
	}
	i := out.index(keys[0])
	if i < 0 && out.kind == list {
		return nil, value.Errorf("%s is a list of %d, counted from 0, and has no item %s", n.Key, len(n.Items), keys[0])
	}
	item, err := out.Get(keys[0]).set(keys[1:], value)
	if err != nil {
		return nil, err
	}
	if out.kind == mapping {
		item.Key = keys[0]
	}
	if i < 0 {
		out.Items = append(out.Items, item)
	} else {
		out.Items[i] = item
	}
	return &out, nil
}
