// Package plugin holds the registry of faults, workloads and checks, and what it
// asks of every definition. It imports nothing of Rift.
package plugin

import (
	"fmt"
	"reflect"
	"strings"
	"time"
)

// A Definition is a fault, workload or check that is being added.
type Definition struct {
	Sort, Name, About string
	Taken             bool         // the name means something already
	Settings          reflect.Type // nil, if none were given
}

// Require panics with the problem, unless the condition holds. A definition is
// made at start-up, so its author sees this at the first run.
func (d Definition) Require(holds bool, problem string) {
	if !holds {
		panic(fmt.Sprintf("rift: the %s %q %s", d.Sort, d.Name, problem))
	}
}

// Check panics if the definition lacks something that all need.
func (d Definition) Check() {
	d.Require(d.Name != "" && d.Name == strings.ToLower(d.Name), "needs a Name, in lower case")
	d.Require(!d.Taken, "has a Name that is taken")
	d.Require(d.About != "", "needs an About")
	d.Require(d.Settings != nil && d.Settings.Kind() == reflect.Struct, "needs a struct for its settings")
	for _, f := range reflect.VisibleFields(d.Settings) {
		if tag := f.Tag.Get("json"); f.IsExported() && !f.Anonymous && tag != "-" {
			d.Require(tag != "" && tag == strings.ToLower(tag), "needs a json tag in lower case on its field "+f.Name)
			d.Require(f.Type != reflect.TypeFor[time.Duration](), "needs a nemesis.Span in place of the time.Duration of its field "+f.Name)
		}
	}
}
