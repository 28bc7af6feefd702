package schema_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/schema"
)

var update = flag.Bool("update", false, "write the published schemas")

func TestPublishedFilesAreCurrent(t *testing.T) {
	for name, want := range map[string][]byte{"system.schema.json": schema.System(), "scenario.schema.json": schema.Scenario(), "campaign.schema.json": schema.Campaign()} {
		if *update {
			if err := os.WriteFile("../../schemas/"+name, want, 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile("../../schemas/" + name); err != nil || !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
			t.Errorf("%s is out of date (%v): run go generate ./internal/schema", name, err)
		}
	}
}

func validator(t *testing.T, text []byte) func(file []byte) error {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", doc); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(file []byte) error {
		asJSON, err := yaml.YAMLToJSON(file)
		if err != nil {
			t.Fatal(err)
		}
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		if err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(instance)
	}
}

func TestEveryFileInTheRepositoryIsValid(t *testing.T) {
	systems, scenarios, campaigns := launch.Systems(), map[string][]byte{}, map[string][]byte{}
	for _, name := range scenario.Bundled() {
		scenarios[name], _ = scenario.Text(name)
	}
	for _, pattern := range []string{"../../examples/*.yaml", "../../examples/*/*.yaml", "../../cmd/rift/init/*.yaml"} {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			switch {
			case filepath.Base(path) == "system.yaml":
				systems[path] = text
			case strings.HasPrefix(filepath.Base(path), "campaign"):
				campaigns[path] = text
			case filepath.Base(path) != "compose.yaml":
				scenarios[path] = text
			}
		}
	}
	for _, kind := range []struct {
		schema []byte
		files  map[string][]byte
	}{{schema.System(), systems}, {schema.Scenario(), scenarios}, {schema.Campaign(), campaigns}} {
		validate := validator(t, kind.schema)
		for name, text := range kind.files {
			if err := validate(text); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestSchemaAndLoaderAgree(t *testing.T) {
	validate := validator(t, schema.Scenario())
	for text, valid := range map[string]bool{
		"expect: linearizable":                              true,
		"expect: [linearizable, terms]":                     true,
		"expect: linear":                                    false,
		"faults: {kill: {node: n1, wipe: yes}}":             true,
		"faults: [{kill: {node: n1, wipe: perhaps}}]":       false,
		"faults: [{kil: {node: n1}}]":                       false,
		"extends: ghost-node":                               true,
		"variants: {a: null, b: {nodes: 5}}":                true,
		"variants: {a: {node: 5}}":                          false,
		"assert: {ops_ok: 3, ops_info: {max: 1}}":           true,
		"assert: {ops_ok: {most: 1}}":                       false,
		"params: {pre_vote: false, election_timeout: 90ms}": true,
		"nodes: three":                                      false,
		"duration: {seconds: 3}":                            false,
		"chaos:":                                            true,
	} {
		path := filepath.Join(t.TempDir(), "s.yaml")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		_, loadErr := rift.Plan(path, rift.Options{})
		if err := validate([]byte(text)); (err == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s: want valid=%v; the schema says %v, and the loader %v", text, valid, err, loadErr)
		}
	}
}
