package scenario

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/internal/yamlfile"
	"github.com/rift-harness/rift/nemesis"
)

//go:embed library/*.yaml
var library embed.FS

// Bundled returns the names of the bundled scenarios.
func Bundled() []string {
	entries, _ := library.ReadDir("library") // it is compiled in
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = strings.TrimSuffix(e.Name(), ".yaml")
	}
	slices.Sort(names)
	return names
}

// Text returns a bundled scenario's file.
func Text(name string) ([]byte, bool) {
	text, err := library.ReadFile("library/" + strings.ToLower(name) + ".yaml")
	return text, err == nil
}

// DefaultVariant names the one variant of a scenario that lists none.
const DefaultVariant = "default"

// Limits on a scenario file.
const (
	maxVariants = 1000
	maxExtends  = 8

	// Each variant has a copy of the scenario and its system, and a plan.
	maxCopiedBytes = 16 << 20
	maxTotalSteps  = 500_000
)

// A Loader reads scenarios.
type Loader struct {
	// Systems holds the bundled system files, by name.
	Systems map[string][]byte
	// Variants picks variants by name; all, if empty.
	Variants []string
	// Set holds assignments such as params.pre_vote=false, made after the variant's.
	Set []string
	// System aims the scenario's faults at another store. Its params, variants
	// and expectations are dropped.
	System string
}

// Load reads a bundled scenario or a file, and returns its variants in order.
// A mistake in a variant that is not picked is an error too.
func (l Loader) Load(ref string) ([]*Variant, error) {
	file, err := Read(ref)
	if err != nil {
		return nil, err
	}
	if len(l.Variants) > 0 {
		all := l
		all.Variants = nil
		if _, err := all.LoadFrom(file); err != nil {
			return nil, err
		}
	}
	return l.LoadFrom(file)
}

// A File is a scenario that is parsed once, to be loaded with many settings.
type File struct {
	name string
	root *yamlfile.Node
}

// Read parses a bundled scenario or a file.
func Read(ref string) (*File, error) {
	root, err := read(ref, 0)
	if err != nil {
		return nil, err
	}
	return &File{strings.TrimSuffix(filepath.Base(ref), filepath.Ext(ref)), root}, nil
}

// LoadFrom returns the file's variants in order. Of those that are not picked
// it looks only at the names.
func (l Loader) LoadFrom(file *File) ([]*Variant, error) {
	root := file.root
	if l.System != "" {
		root = root.Without("params", "binary", "image", "status", "variants", "expect", "allow", "assert")
	}
	overlays, err := l.pick(file.name, root.Get("variants"))
	if err != nil {
		return nil, err
	}
	var variants []*Variant
	shared, steps := root.Without("variants"), 0
	for _, overlay := range overlays {
		v, err := l.variant(shared, overlay)
		if err != nil {
			return nil, err
		}
		if size := shared.Size() + v.Store.Size(); size*len(overlays) > maxCopiedBytes {
			return nil, root.Nearest("variants").Errorf("%d variants of a scenario and system of %d bytes are over the limit of %d MiB in all",
				len(overlays), size, maxCopiedBytes>>20)
		}
		if steps += len(v.Steps); steps > maxTotalSteps {
			return nil, root.Nearest("variants").Errorf("the plans of all variants together hold at most %d steps", maxTotalSteps)
		}
		v.ScenarioName = file.name
		variants = append(variants, v)
	}
	return variants, nil
}

// pick returns the settings of the variants that the loader wants. Those of the
// default variant are nil.
func (l Loader) pick(scenario string, listed *yamlfile.Node) ([]*yamlfile.Node, error) {
	overlays := []*yamlfile.Node{nil}
	if listed != nil && (!listed.IsMapping() || len(listed.Items) > maxVariants) {
		return nil, listed.Errorf("variants takes up to %d names, each with its settings", maxVariants)
	} else if listed != nil && len(listed.Items) > 0 {
		overlays = listed.Items
	}
	var names []string
	byName := make(map[string]*yamlfile.Node, len(overlays))
	for _, overlay := range overlays {
		name := DefaultVariant
		if overlay != nil {
			if !fitsDirectory(overlay.Key) || !overlay.IsMapping() {
				return nil, overlay.Errorf("a variant is a name of letters, digits, dots and dashes, with settings under it")
			}
			name = strings.ToLower(overlay.Key)
		}
		if byName[name] != nil {
			return nil, overlay.Errorf("there is already a variant called %s", overlay.Key)
		}
		byName[name], names = overlay, append(names, name)
	}
	if len(l.Variants) == 0 {
		return overlays, nil
	}
	var picked []*yamlfile.Node
	for _, want := range l.Variants {
		overlay, ok := byName[strings.ToLower(want)]
		if !ok {
			return nil, fmt.Errorf("%s has no variant %q; its variants are %s", scenario, want, strings.Join(names, ", "))
		}
		if !slices.Contains(picked, overlay) {
			picked = append(picked, overlay)
		}
	}
	return picked, nil
}

// read returns a scenario's tree, laid over the one that it extends.
func read(ref string, depth int) (root *yamlfile.Node, err error) {
	if text, ok := Text(ref); ok {
		root, err = yamlfile.Parse(ref+" (bundled)", text)
	} else if root, err = yamlfile.Read(ref); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is neither a file nor a bundled scenario (`rift list` shows those)", ref)
	}
	if err != nil {
		return nil, err
	}
	if err := system.CheckFormat(root); err != nil {
		return nil, err
	}
	extends := root.Get("extends")
	if extends == nil {
		return root, nil
	}
	if depth == maxExtends {
		return nil, extends.Errorf("scenarios extend each other in a circle, or more than %d deep", maxExtends)
	}
	parentRef := extends.Text
	if _, bundled := Text(parentRef); !bundled {
		parentRef = extends.Path()
	}
	parent, err := read(parentRef, depth+1)
	if err != nil && depth == 0 {
		return nil, extends.Errorf("%w", err)
	} else if err != nil {
		return nil, err
	}
	if root.Get("variants") != nil {
		parent = parent.Without("variants")
	}
	return parent.Merge(root.Without("extends")), nil
}

// fitsDirectory reports whether a variant's name can be that of its directory.
func fitsDirectory(name string) bool {
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }
	return name != "" && len(name) <= 64 && strings.IndexFunc(name, odd) != 0 &&
		!strings.ContainsFunc(name, func(r rune) bool { return odd(r) && !strings.ContainsRune("_.+-", r) })
}

func (l Loader) variant(tree, overlay *yamlfile.Node) (*Variant, error) {
	v := &Variant{Name: DefaultVariant, Scenario: Defaults()}
	if overlay != nil {
		if v.Name = overlay.Key; len(overlay.Items) > 0 {
			tree = tree.Merge(overlay)
		}
	}
	var err error
	for _, assignment := range l.Set {
		if tree, err = assign(tree, assignment); err != nil {
			return nil, err
		}
	}
	v.source = tree
	if err := yamlfile.Decode(tree, &v.Scenario); err != nil {
		return nil, err
	}
	if tree.Get("chaos") != nil && v.Chaos == nil { // the key alone asks for chaos
		v.Chaos = &nemesis.Chaos{}
	}

	if l.System != "" {
		v.Store, err = l.LoadSystem(l.System)
		for _, f := range v.Faults {
			if r := f.Config(); r != nil {
				r.Params, r.Binary, r.Image = nil, "", ""
			}
		}
	} else if at := tree.Get("system"); at == nil || l.Systems[strings.ToLower(v.System)] != nil {
		v.Store, err = l.LoadSystem(v.System)
	} else if v.Store, err = l.LoadSystem(at.Path()); errors.Is(err, errNoSystem) {
		err = at.Errorf("%w", err)
	}
	if err == nil && v.Status != nil {
		err = v.Store.TakeStatus(v.Status, tree)
	}
	if err != nil {
		return nil, err
	}
	if err := v.Resolve(); err != nil {
		return v, err
	}
	v.locateBinaries()
	return v, nil
}

// assign makes one of a loader's assignments. A workload's name alone stands for
// {name: NAME}, in the tree and in the assignment, so neither loses the other's settings.
func assign(tree *yamlfile.Node, assignment string) (_ *yamlfile.Node, err error) {
	path, value, _ := strings.Cut(assignment, "=")
	if !strings.HasPrefix(strings.ToLower(path), "workload") {
		return tree.Set(assignment)
	}
	if w := tree.Get("workload"); w != nil && !w.IsMapping() {
		if tree, err = tree.Set("workload.name=" + w.Flow(strconv.Quote)); err != nil {
			return nil, err
		}
	}
	if strings.EqualFold(path, "workload") && !strings.Contains(value, ":") && value != "" && value != "{}" {
		assignment = "workload.name=" + value
	}
	return tree.Set(assignment)
}

var errNoSystem = errors.New("neither a file nor a bundled system")

// LoadSystem reads a bundled system or a system file.
func (l Loader) LoadSystem(ref string) (*system.System, error) {
	if text, ok := l.Systems[strings.ToLower(ref)]; ok {
		return system.Parse(ref+" (bundled)", text)
	}
	s, err := system.Read(ref)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is %w (%s)", ref, errNoSystem, strings.Join(slices.Sorted(maps.Keys(l.Systems)), ", "))
	}
	return s, err
}

// locateBinaries makes paths count from the file that holds them.
func (v *Variant) locateBinaries() {
	v.Binary = system.Locate(v.Binary, v.Program().Image, v.source.Nearest("binary").Dir)
	for i, f := range v.Faults {
		if r := f.Config(); r != nil {
			r.Binary = system.Locate(r.Binary, Replace(v.Program(), r.Binary, r.Image).Image, v.source.Nearest("faults", strconv.Itoa(i)).Dir)
		}
	}
}
