package campaign

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/internal/yamlfile"
)

// A block is an entry of a file's matrix: every combination of its lists.
type block struct {
	Scenarios []string            `json:"scenarios"`
	Variants  []string            `json:"variants"`
	Systems   []string            `json:"systems"`
	Workloads []string            `json:"workloads"`
	Params    map[string][]string `json:"params"`
	Set       map[string][]Value  `json:"set"`
}

// A Value is one that a matrix sets: a word, a list or a mapping. The scenario checks it.
type Value struct{}

// DecodeYAML implements [yamlfile.Decoder].
func (*Value) DecodeYAML(*yamlfile.Node, string) error { return nil }

// An axis is a list of a block. Its choice changes a recipe.
type axis struct {
	at     *yamlfile.Node
	count  int
	choose func(r *Recipe, value *yamlfile.Node)
}

func (b block) axes(at *yamlfile.Node, systems map[string][]byte) []axis {
	assign := func(word, path string) func(*Recipe, *yamlfile.Node) {
		return func(r *Recipe, n *yamlfile.Node) {
			value := n.Flow(strconv.Quote)
			if strings.EqualFold(path, "binary") {
				value = strconv.Quote(system.Locate(n.Text, "", n.Dir))
			}
			r.Name += " " + word + "=" + n.Flow(func(text string) string { return text })
			r.Set = append(slices.Clip(r.Set), path+"="+value)
		}
	}
	all := []axis{
		{at.Get("scenarios"), len(b.Scenarios), func(r *Recipe, n *yamlfile.Node) {
			r.Name, r.Scenario = strings.TrimSuffix(n.Text, filepath.Ext(n.Text)), n.Text
			if _, bundled := scenario.Text(n.Text); !bundled {
				r.Scenario = n.Path()
			}
		}},
		{at.Get("systems"), len(b.Systems), func(r *Recipe, n *yamlfile.Node) {
			if r.Name, r.System = r.Name+" system="+n.Text, n.Text; systems[strings.ToLower(n.Text)] == nil {
				r.System = n.Path()
			}
		}},
		{at.Get("workloads"), len(b.Workloads), assign("workload", "workload.name")},
	}
	for _, name := range slices.Sorted(maps.Keys(b.Params)) {
		all = append(all, axis{at.Nearest("params", name), len(b.Params[name]), assign(name, "params."+name)})
	}
	for _, path := range slices.Sorted(maps.Keys(b.Set)) {
		all = append(all, axis{at.Nearest("set", path), len(b.Set[path]), assign(path, path)})
	}
	return slices.DeleteFunc(all, func(a axis) bool { return a.at == nil })
}

func (f *File) add(b block, at *yamlfile.Node, loader scenario.Loader, parsed library) error {
	if len(b.Scenarios) == 0 {
		return at.Errorf("an entry of the matrix needs `scenarios`")
	}
	tooMany := at.Errorf("a matrix has at most %d cells", maxCells)
	recipes := []Recipe{{}}
	for _, a := range b.axes(at, loader.Systems) {
		if a.count == 0 {
			return a.at.Errorf("%s lists nothing, so nothing would run", a.at.Key)
		} else if len(recipes)*a.count > maxCells {
			return tooMany
		}
		var product []Recipe
		for _, base := range recipes {
			for i := range a.count {
				r := base
				a.choose(&r, a.at.AsList()[i])
				product = append(product, r)
			}
		}
		recipes = product
	}
	for _, base := range recipes {
		base.Set = slices.Concat(base.Set, loader.Set)
		variants, err := parsed.load(base.Scenario, scenario.Loader{Systems: loader.Systems, Variants: b.Variants, Set: base.Set, System: base.System})
		if err != nil {
			return at.Errorf("%s: %w", base.Name, err)
		}
		for _, v := range variants {
			r := base
			if r.Variant, r.Subject = v, subject(v, r.System); v.Name != scenario.DefaultVariant {
				r.Name += " variant=" + v.Name
			}
			if r.Digest, err = digest(v); err != nil {
				return at.Errorf("%s: %w", r.Name, err)
			}
			if slices.ContainsFunc(f.Recipes, func(other Recipe) bool { return other.Name == r.Name }) {
				return at.Errorf("the matrix has the cell %q twice", r.Name)
			}
			if f.Recipes = append(f.Recipes, r); len(f.Recipes) > maxCells {
				return tooMany
			}
		}
	}
	return nil
}

// A library holds the scenarios that a matrix has named so far, so that each is
// parsed once, however many cells it has.
type library map[string]*scenario.File

func (l library) load(ref string, loader scenario.Loader) (_ []*scenario.Variant, err error) {
	if l[ref] == nil {
		if l[ref], err = scenario.Read(ref); err != nil {
			return nil, err
		}
	}
	return loader.LoadFrom(l[ref])
}

func subject(v *scenario.Variant, aimedAt string) string {
	if aimedAt == "" {
		aimedAt = v.System
	}
	words := []string{filepath.Base(aimedAt)}
	if v.Binary != "" {
		words = append(words, filepath.Base(v.Binary))
	}
	if v.Image != "" {
		words = append(words, v.Image)
	}
	for _, name := range slices.Sorted(maps.Keys(v.Params)) {
		if v.Params[name] != v.Store.Params[name] {
			words = append(words, name+"="+v.Params[name])
		}
	}
	return strings.Join(words, " ")
}

// digest leaves out where the binaries are, which differs between machines.
func digest(v *scenario.Variant) (string, error) {
	plan, target := v.Scenario, *v.Store
	target.Compose = nil
	for _, file := range v.Store.Compose {
		target.Compose = append(target.Compose, filepath.Base(file))
	}
	plan.System, plan.Binary, target.Binary = "", filepath.Base(plan.Binary), filepath.Base(target.Binary)
	text, err := yamlfile.Marshal(struct {
		Scenario scenario.Scenario `json:"scenario"`
		System   system.System     `json:"system"`
	}{plan, target})
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8]), err
}
