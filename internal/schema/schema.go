// Package schema makes the JSON Schemas of system, scenario and campaign files from
// their Go types, for editors to complete and check those files with. Of Rift
// it imports internal/campaign, internal/scenario, internal/system and internal/yamlfile.
//
// A schema allows what Rift's decoder does, but for keys and choices in
// another letter case. It cannot tell what only loading a file can, such as a
// fault on a node that does not exist.
package schema

//go:generate go test -run TestPublishedFilesAreCurrent -update

import (
	"encoding"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"strings"

	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/internal/yamlfile"
)

// A schema is as much of JSON Schema as these files need.
type schema struct {
	Dialect    string             `json:"$schema,omitempty"`
	Title      string             `json:"title,omitempty"`
	Ref        string             `json:"$ref,omitempty"`
	Type       []string           `json:"type,omitempty"`
	Enum       []*string          `json:"enum,omitempty"`
	Pattern    string             `json:"pattern,omitempty"`
	Minimum    *int               `json:"minimum,omitempty"`
	AnyOf      []*schema          `json:"anyOf,omitempty"`
	Items      *schema            `json:"items,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Additional json.Marshaler     `json:"additionalProperties,omitempty"`
	Defs       map[string]*schema `json:"definitions,omitempty"`
}

// System returns the schema of system files.
func System() []byte {
	d := definitions{}
	return d.publish("Rift system file", d.object(reflect.TypeFor[system.System]()))
}

// Scenario returns the schema of scenario files.
func Scenario() []byte {
	d := definitions{}
	root := d.object(reflect.TypeFor[scenario.Scenario]())
	// The loader takes these two out before it decodes the rest.
	maps.Copy(root.Properties, map[string]*schema{
		"extends":  d.of(reflect.TypeFor[string]()),
		"variants": d.of(reflect.TypeFor[map[string]scenario.Scenario]()),
	})
	return d.publish("Rift scenario file", root)
}

// Campaign returns the schema of campaign files.
func Campaign() []byte {
	d := definitions{}
	return d.publish("Rift campaign file", d.object(reflect.TypeFor[campaign.Text]()))
}

// A pluggable part of a scenario has the keys of several structs, which it gets
// from a registry.
type pluggable interface{ Parts() []reflect.Value }

type definitions map[string]*schema

func (d definitions) publish(title string, root *schema) []byte {
	root.Dialect, root.Title, root.Type, root.Defs = "http://json-schema.org/draft-07/schema#", title, []string{"object"}, d
	text, _ := json.MarshalIndent(root, "", "  ") // it holds nothing that cannot be
	return append(text, '\n')
}

// of follows yamlfile's decoder: any value may be left empty, text may look
// like a number or a boolean, and one value stands for a list of one.
func (d definitions) of(t reflect.Type) *schema {
	text := &schema{Type: []string{"string", "number", "boolean", "null"}}
	value := reflect.Zero(t)
	readsText := reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	switch open, isOpen := reflect.TypeAssert[pluggable](value); {
	case t.Kind() == reflect.Pointer:
		return d.of(t.Elem())
	case t == reflect.TypeFor[campaign.Value]():
		return &schema{}
	case isOpen:
		object := d.object(reflect.TypeFor[struct{}]())
		for _, part := range open.Parts() {
			maps.Copy(object.Properties, d.object(part.Type()).Properties)
		}
		d[t.String()] = object
		ref := &schema{Ref: "#/definitions/" + t.String()}
		if t.Kind() == reflect.Slice {
			return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: ref}, ref}}
		} else if name := object.Properties["name"]; name != nil {
			return &schema{AnyOf: []*schema{ref, name}}
		}
		return ref
	case t.Kind() == reflect.Struct:
		name := path.Base(t.PkgPath()) + "." + t.Name()
		if d[name] == nil {
			d[name] = text // ends a recursion, and stays if the struct has no keys
			if object := d.object(t); len(object.Properties) > 0 && readsText {
				d[name] = &schema{AnyOf: []*schema{object, text}}
			} else if len(object.Properties) > 0 {
				d[name] = object
			}
		}
		return &schema{Ref: "#/definitions/" + name}
	case readsText:
		return text
	case t.Kind() == reflect.Slice:
		item := d.of(t.Elem())
		return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: item}, item}}
	case t.Kind() == reflect.Map:
		values, _ := json.Marshal(d.of(t.Elem()))
		return &schema{Type: []string{"object", "null"}, Additional: json.RawMessage(values)}
	case t.Kind() == reflect.Bool:
		return &schema{Type: []string{"boolean", "string", "null"}, Pattern: "^(true|false|yes|no|on|off)$"}
	case value.CanInt():
		return &schema{Type: []string{"integer", "string", "null"}, Pattern: "^[-+]?[0-9]+$"}
	case value.CanUint():
		return &schema{Type: []string{"integer", "string", "null"}, Pattern: "^[0-9]+$", Minimum: new(0)}
	}
	enum, ok := reflect.TypeAssert[yamlfile.Enum](value)
	if !ok {
		return text
	}
	s := &schema{}
	for _, choice := range enum.Choices() {
		s.Enum = append(s.Enum, &choice)
	}
	s.Enum = append(s.Enum, nil)
	return s
}

func (d definitions) object(t reflect.Type) *schema {
	s := &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Additional: json.RawMessage("false")}
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			s.Properties[key] = d.of(f.Type)
		}
	}
	return s
}
