// Package yamlfile reads YAML into a tree that can be layered (a variant over
// its scenario, a flag over both) and still says which file and line each
// value came from. It imports nothing of Rift.
package yamlfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Limits on a file.
const (
	MaxBytes = 1 << 20
	maxDepth = 32
	maxKeys  = 2000 // in one mapping
	maxPath  = 512  // bytes in the keys that lead to one value
	MaxEmpty = 5000 // values that are left out, as in "key:"
)

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// A Node is a value and its place. Nodes are never changed, so trees can share
// them. A nil Node is a missing value.
type Node struct {
	Place string // file:line
	Dir   string // of that file
	Key   string // in its parent mapping
	Text  string // of a scalar, as it was typed
	Items []*Node
	kind  kind
}

// Errorf returns an error that starts with the node's place.
func (n *Node) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", n.Place, fmt.Errorf(format, args...))
}

// Read parses the file at path.
func Read(path string) (*Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse parses a file that holds one mapping.
func Parse(name string, data []byte) (*Node, error) {
	root, err := parse(data, filepath.Dir(name), func(line int) string { return fmt.Sprintf("%s:%d", name, line) })
	if err == nil && root.kind != mapping {
		err = root.Errorf("expected lines of the form `key: value`")
	}
	return root, err
}

// Get returns the item of a mapping with that key, in any letter case, or the
// item of a list at that position from 0.
func (n *Node) Get(key string) *Node {
	if i := n.index(key); i >= 0 {
		return n.Items[i]
	}
	return nil
}

func (n *Node) index(key string) int {
	if n == nil {
		return -1
	}
	if i, err := strconv.Atoi(key); n.kind == list && err == nil && i >= 0 && i < len(n.Items) {
		return i
	}
	return slices.IndexFunc(n.Items, func(item *Node) bool { return n.kind == mapping && strings.EqualFold(item.Key, key) })
}

// Nearest follows the keys as far as they lead.
func (n *Node) Nearest(keys ...string) *Node {
	for _, key := range keys {
		if next := n.Get(key); next != nil {
			n = next
		}
	}
	return n
}

// Path returns a scalar as a path that counts from the file which holds it.
func (n *Node) Path() string {
	if filepath.IsAbs(n.Text) {
		return n.Text
	}
	return filepath.Join(n.Dir, n.Text)
}

// Flow writes the value on one line, with each scalar as quote returns it.
func (n *Node) Flow(quote func(string) string) string {
	items := make([]string, len(n.Items))
	for i, item := range n.Items {
		if items[i] = item.Flow(quote); n.kind == mapping {
			items[i] = quote(item.Key) + ": " + items[i]
		}
	}
	return map[kind]string{null: "null", scalar: quote(n.Text), list: "[" + strings.Join(items, ", ") + "]", mapping: "{" + strings.Join(items, ", ") + "}"}[n.kind]
}
