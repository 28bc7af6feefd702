package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/yamlfile"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// This file reads and writes the parts of a scenario whose keys come from the
// registries of faults, workloads and checks.

// Faults are a scenario's `faults`.
type Faults []nemesis.Entry

// Workload says what the clients do.
type Workload struct {
	workloads.Settings
	Timeout nemesis.Span `json:"timeout"`
}

// Thresholds are a scenario's `checks`.
type Thresholds struct {
	Lookback nemesis.Span `json:"lookback"`
	Recovery nemesis.Span `json:"recovery,omitzero"` // 10et and the clients' timeout, if zero
	// Level is what transactions are held to, in place of the system's promise.
	Level checker.Level `json:"level,omitempty"`

	changed map[checker.Name]checker.Check // the checks that do not have their defaults
}

// Check returns a check with its thresholds.
func (t Thresholds) Check(k checker.Kind) checker.Check {
	if c, ok := t.changed[k.Name]; ok {
		return c
	}
	return k.Defaults()
}

// Parts returns the structs whose keys a fault's entry has.
func (Faults) Parts() []reflect.Value {
	var fields []reflect.StructField
	for i, k := range nemesis.Kinds() {
		fields = append(fields, reflect.StructField{
			Name: fmt.Sprint("Kind", i), Type: reflect.PointerTo(k.Settings()), Tag: reflect.StructTag(fmt.Sprintf("json:%q", k.Name)),
		})
	}
	return []reflect.Value{settable(nemesis.Entry{}), reflect.New(reflect.StructOf(fields)).Elem()}
}

// Parts returns the shared settings, and then each workload's own.
func (w Workload) Parts() []reflect.Value {
	parts := []reflect.Value{settable(w)}
	for _, k := range workloads.Kinds() {
		parts = append(parts, settable(k.Defaults()))
	}
	return parts
}

// Parts returns the shared thresholds, and then each check's own.
func (t Thresholds) Parts() []reflect.Value {
	parts := []reflect.Value{settable(t)}
	for _, k := range checker.Kinds() {
		parts = append(parts, settable(t.Check(k)))
	}
	return parts
}

// settable returns a copy of a struct, for the decoder to fill.
func settable[T any](value T) reflect.Value {
	part := reflect.New(reflect.TypeOf(value)).Elem()
	part.Set(reflect.ValueOf(value))
	return part
}

// DecodeYAML implements [yamlfile.Decoder].
func (f *Faults) DecodeYAML(n *yamlfile.Node, name string) error {
	parts, kinds := f.Parts(), nemesis.Kinds()
	*f = nil
	for _, item := range n.AsList() {
		parts[0].SetZero()
		parts[1].SetZero()
		if err := yamlfile.DecodeAmong(item, name, parts...); err != nil {
			return err
		}
		entry := parts[0].Interface().(nemesis.Entry)
		var names []string
		for i, k := range kinds {
			names = append(names, k.Name)
			if given := parts[1].Field(i); !given.IsNil() && entry.Fault != nil {
				return item.Get(k.Name).Errorf("a fault does one thing: give %s and %s an entry each", entry.Kind().Name, k.Name)
			} else if !given.IsNil() {
				entry.Fault = given.Interface().(nemesis.Fault)
			}
		}
		if entry.Fault == nil {
			return item.Errorf("a fault needs one of %v", names)
		}
		*f = append(*f, entry)
	}
	return nil
}

// DecodeYAML implements [yamlfile.Decoder]. A name alone stands for that
// workload with its defaults.
func (w *Workload) DecodeYAML(n *yamlfile.Node, name string) error {
	if !n.IsMapping() {
		return yamlfile.Decode(n, &w.Name)
	} else if given := n.Get("name"); given != nil {
		if err := yamlfile.Decode(given, &w.Name); err != nil {
			return err
		}
	}
	// Two workloads may have a key in common, so the chosen one goes first.
	own := settable(w.Name.Kind().Defaults())
	parts := slices.Insert(w.Parts(), 1, own)
	if err := yamlfile.DecodeAmong(n, name, parts...); err != nil {
		return err
	}
	for i, k := range workloads.Kinds() {
		for _, field := range reflect.VisibleFields(parts[i+2].Type()) {
			if field.IsExported() && !reflect.DeepEqual(parts[i+2].FieldByIndex(field.Index).Interface(), reflect.ValueOf(k.Defaults()).FieldByIndex(field.Index).Interface()) {
				key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				return n.Nearest(key).Errorf("the %s workload has no setting %s", w.Name, key)
			}
		}
	}
	*w = parts[0].Interface().(Workload)
	w.Own = own.Interface().(workloads.Workload)
	var err error
	if c, ok := w.Own.(workloads.Command); ok {
		from := n // Layers of a scenario may come from several places.
		for _, key := range []string{"command", "dir"} {
			from = cmp.Or(n.Get(key), from)
		}
		w.Own, err = c.In(from.Dir)
	}
	return err
}

// DecodeYAML implements [yamlfile.Decoder].
func (t *Thresholds) DecodeYAML(n *yamlfile.Node, name string) error {
	parts := t.Parts()
	if err := yamlfile.DecodeAmong(n, name, parts...); err != nil {
		return err
	}
	*t = parts[0].Interface().(Thresholds)
	t.changed = map[checker.Name]checker.Check{}
	for i, k := range checker.Kinds() {
		if c := parts[i+1].Interface().(checker.Check); !reflect.DeepEqual(c, k.Defaults()) {
			t.changed[k.Name] = c
		}
	}
	return nil
}

// MarshalJSON puts the workload's own settings beside the shared ones.
func (w Workload) MarshalJSON() ([]byte, error) {
	type shared Workload // without this method
	return joinJSON([]reflect.Value{reflect.ValueOf(shared(w)), reflect.ValueOf(w.Workload())})
}

// MarshalJSON puts every check's thresholds beside the shared ones.
func (t Thresholds) MarshalJSON() ([]byte, error) {
	type shared Thresholds // without this method
	return joinJSON(append([]reflect.Value{reflect.ValueOf(shared(t))}, t.Parts()[1:]...))
}

// joinJSON writes one object with the keys of all the structs.
func joinJSON(parts []reflect.Value) ([]byte, error) {
	var members []string
	for _, part := range parts {
		object, err := json.Marshal(part.Interface())
		if err != nil {
			return nil, err
		} else if len(object) > len("{}") {
			members = append(members, string(object[1:len(object)-1]))
		}
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}
