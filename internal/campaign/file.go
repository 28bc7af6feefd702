package campaign

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/internal/yamlfile"
	"github.com/rift-harness/rift/nemesis"
)

// A File is a campaign file, with its matrix multiplied out.
type File struct {
	Name         string
	Seed         string
	Budget       time.Duration
	Disk         Size
	Inconclusive nemesis.Percent
	Known        []Known
	Recipes      []Recipe // one for each cell
	Hunt         *Hunt    // nil, unless it stands for one
}

// A Recipe is a cell, and the arguments of `rift run` that give it.
type Recipe struct {
	Cell
	Scenario, System string
	Set              []string
	Variant          *scenario.Variant // not seeded
	// FailFast is set unless the cell has known failures, at which a run must not stop: a new one may follow.
	FailFast bool
}

// A Size is a number of bytes, written as in 500MiB.
type Size int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := units.RAMInBytes(string(text))
	if err != nil || n < units.MiB {
		return fmt.Errorf("%q is not a size of 1MiB or more, such as 500MiB", text)
	}
	*s = Size(n)
	return nil
}

// Text is a campaign file as it is written.
type Text struct {
	Format       int             `json:"format"`
	About        string          `json:"about"`
	Seed         string          `json:"seed"`
	Budget       nemesis.Span    `json:"budget"`
	Disk         Size            `json:"disk"`
	Inconclusive nemesis.Percent `json:"inconclusive"`
	Matrix       []block         `json:"matrix"`
	Known        []Known         `json:"known"`
}

// Load reads a campaign file. The loader gives the bundled systems, and
// assignments for every cell.
func Load(path string, loader scenario.Loader) (*File, error) {
	root, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	if err := system.CheckFormat(root); err != nil {
		return nil, err
	}
	text := Text{Disk: 2 * units.GiB}
	if err := yamlfile.Decode(root, &text); err != nil {
		return nil, err
	}
	if text.Budget.Timeouts != 0 {
		return nil, root.Get("budget").Errorf("a budget is a time such as 2h, not a number of election timeouts")
	}
	if len(text.Matrix) == 0 {
		return nil, root.Nearest("matrix").Errorf("a campaign needs a matrix, as in `matrix: {scenarios: chaos}`")
	}
	f := &File{
		Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)),
		Seed: text.Seed, Budget: text.Budget.Duration, Disk: text.Disk, Inconclusive: text.Inconclusive, Known: text.Known,
	}
	parsed := library{}
	for i, b := range text.Matrix {
		if err := f.add(b, item(root.Get("matrix"), i), loader, parsed); err != nil {
			return nil, err
		}
	}
	for i, k := range f.Known {
		at := item(root.Get("known"), i)
		switch _, err := regexp.Compile(k.Match); {
		case err != nil:
			return nil, at.Nearest("match").Errorf("%w", err)
		case strings.TrimSpace(k.Why) == "" || (len(k.Checks) == 0 && k.Match == ""):
			return nil, at.Errorf("a known failure needs `why`, and `checks` or `match`")
		case !slices.ContainsFunc(f.Recipes, func(r Recipe) bool { return k.appliesTo(r.Name) }):
			return nil, at.Nearest("cell").Errorf("%q matches no cell; the first is called %q", k.Cell, f.Recipes[0].Name)
		}
	}
	for i, r := range f.Recipes {
		f.Recipes[i].FailFast = !slices.ContainsFunc(f.Known, func(k Known) bool { return k.appliesTo(r.Name) })
	}
	return f, nil
}

// item returns an item of a list, or the lone value that stands for the list.
func item(list *yamlfile.Node, i int) *yamlfile.Node { return list.Nearest(strconv.Itoa(i)) }

// Manifest returns the manifest of one shard, counted from 0, of the file's plan.
func (f *File) Manifest(seed string, shard, shards int) (Manifest, error) {
	if shards < 1 || shards > maxShards || shard < 0 || shard >= shards {
		return Manifest{}, fmt.Errorf("there is no shard %d/%d: of N shards, up to %d, the first is 0 and the last N-1", shard, shards, maxShards)
	}
	m := Manifest{Format: Format, Name: f.Name, Seed: seed, Shards: shards, Holds: []int{shard}, Known: f.Known, Inconclusive: float64(f.Inconclusive)}
	m.Setups, m.Hunt = map[string]Setup{}, f.Hunt
	for _, r := range f.Recipes {
		setup, err := SetupOf(r.Variant)
		if err != nil {
			return Manifest{}, fmt.Errorf("%s: %w", r.Name, err)
		}
		m.Cells, m.Setups[r.Name] = append(m.Cells, r.Cell), setup
	}
	return m, nil
}
