package nemesis

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/rift-harness/rift/internal/plugin"
)

// A Kind is what Rift knows of a sort of fault, whatever its settings.
type Kind struct {
	Name  string // its key in a scenario, in lower case
	About string // one sentence, for `rift list`
	Needs Needs
	Chaos []Draw // the ways in which chaos draws it, if any

	settings reflect.Type
}

// Needs says what a fault needs of the machine. A run that lacks it is refused
// before it starts.
type Needs struct {
	Disks  bool // data directories that Rift serves, for [LosePower], [FlushDisk] and [Stall]
	Clocks bool // control of the store's clocks, for [Skew]
	// Functions is the tracing of the store's functions, for a [Trap] on one.
	Functions bool
}

// Settings returns the struct that the kind was defined with.
func (k Kind) Settings() reflect.Type { return k.settings }

var registry = plugin.Registry[Kind]{Compare: func(a, b Kind) int { return cmp.Compare(a.Name, b.Name) }}

// Define adds a kind of fault whose settings are an F. Call it from an init
// function. It panics if the kind is incomplete, or its name is taken.
func Define[F any, P interface {
	*F
	Fault
}](k Kind) {
	k.settings, k.Chaos = reflect.TypeFor[F](), slices.Clone(k.Chaos)
	def := plugin.Definition{Sort: "fault", Name: k.Name, About: k.About, Settings: k.settings,
		Taken: slices.Contains(timingKeys, k.Name) || registry.Find(k.Name).Name != ""}
	def.Check()
	def.Require(!slices.ContainsFunc(Kinds(), func(old Kind) bool { return old.settings == k.settings }), "needs a type of its own")
	for i := range k.Chaos {
		d := &k.Chaos[i]
		d.Name, d.Chance, d.Weight, d.needs = cmp.Or(d.Name, ChaosKind(k.Name)), cmp.Or(d.Chance, 0.25), cmp.Or(d.Weight, 1), k.Needs.at(d.At)
		def.Require(d.Fault != nil, "has a Draw without a Fault function")
		def.Require(d.Name.draw().Name == "", "has a Draw whose Name is taken")
	}
	registry.Add(k.Name, k)
}

// Kinds returns every kind that has been defined, in order of name.
func Kinds() []Kind { return registry.Kinds() }

func kindOf(f Fault) Kind {
	for k := range registry.All() {
		if k.settings == reflect.TypeOf(f).Elem() {
			return k
		}
	}
	panic(fmt.Sprintf("nemesis: %T was not given to Define", f))
}
