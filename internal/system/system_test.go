package system_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/system"
)

const least = "binary: store\nports: {client: 1}\nclient: {driver: riftkv}\n"

// start fills in all of a system's templates for the largest cluster.
func start(text string) (cluster.Process, error) {
	s, err := system.Parse("s.yaml", []byte(text))
	if err != nil {
		return cluster.Process{}, err
	}
	node := s.Nodes(s.Topology(cluster.MaxNodes), func(node string) string { return "127.0.0." + node[1:] }, s.Params)[0]
	node.DataDir = "/data"
	for _, name := range s.ActionNames() {
		if _, err := s.Fill(name, node); err != nil {
			return cluster.Process{}, err
		}
	}
	if _, err := s.ClientOptions(node); err != nil {
		return cluster.Process{}, err
	}
	return s.Process(node)
}

func withArg(template string) string { return least + "args: [" + strconv.Quote(template) + "]" }

func TestTemplatesKeepTheirMeaning(t *testing.T) {
	for template, want := range map[string]string{
		`{{printf "%03d %*s" .Index 3 .Name}} {{print 1 2}}{{println}}`:                             "001  n1 1 2\n",
		`{{"<a b>" | html}} {{"<" | js}} {{urlquery "a b"}} {{ms "2s"}}`:                            `&lt;a b&gt; \u003C a+b 2000`,
		`{{list (slice .Peers 0 2) "{name}={address}/{index}"}}`:                                    "n2=127.0.0.2/2,n3=127.0.0.3/3",
		`{{define "x"}}{{with .Name}}{{.}}{{else}}-{{end}}{{end}}{{template "x" .}}`:                "n1",
		`{{range 9}}{{if eq . 1}}{{continue}}{{else if eq . 3}}{{break}}{{end}}{{.}}{{end}}`:        "02",
		`{{range .Nodes}}{{range $.Nodes}}{{if .Name}}{{printf "%.1s" .Name}}{{end}}{{end}}{{end}}`: strings.Repeat("n", cluster.MaxNodes*cluster.MaxNodes),
	} {
		if p, err := start(withArg(template)); err != nil || p.Args[0] != want {
			t.Errorf("%s gives %q, %v; want %q", template, p.Args, err, want)
		}
	}
}

// Without its limit, each of these would take hours or all memory.
func TestLimits(t *testing.T) {
	const runaway = "loop or grow past the limit of 4 MiB"
	tree := `{{template "0"}}{{define "50"}}{{end}}`
	for i := range 50 {
		tree += fmt.Sprintf(`{{define "%d"}}{{template "%d"}}{{template "%[2]d"}}{{end}}`, i, i+1)
	}
	for name, c := range map[string]struct{ text, want string }{
		"silent loop":  {withArg("{{range 1000000000000}}{{end}}"), runaway},
		"loop in else": {withArg("{{if false}}{{else}}{{with 1}}{{range 1000000000000}}{{end}}{{end}}{{end}}"), runaway},
		"calls":        {withArg(tree), runaway},
		"doubling":     {withArg(`{{$a := "x"}}{{range 60}}{{$a = print $a $a}}{{end}}`), runaway},
		"escapes":      {withArg(`{{"\\"` + strings.Repeat("|js", 60) + "}}"), runaway},
		"lists":        {withArg("{{" + strings.Repeat("list .Nodes (", 8) + `"x"` + strings.Repeat(")", 8) + "}}"), runaway},
		"widths":       {withArg(`{{printf "` + strings.Repeat("%1000000[1]d", 50) + `" 1}}`), runaway},
		"star widths":  {withArg(`{{printf "` + strings.Repeat("%[1]*[1]d", 50) + `" -1000000}}`), runaway},
		"many":         {least + "args: [" + strings.Repeat(`"{{range 100000}}{{end}}",`, 10_000) + "]", runaway},
		"action":       {least + `init: {command: [x, "{{range 1000000000000}}{{end}}"]}`, runaway},
		"processes":    {least + "processes: [" + strings.Repeat("{binary: x},", 65) + "]", "at most 64"},
		"patterns":     {least + "crash: [" + strings.Repeat("x,", 1001) + "]", "at most 1000"},
	} {
		if _, err := start(c.text); err == nil || !strings.HasPrefix(err.Error(), "s.yaml:4: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %.300v, want s.yaml:4 and %s", name, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range launch.Systems() {
		f.Add(string(text))
	}
	f.Add(withArg(`{{define "x"}}{{printf "%*d" 2 .}}{{end}}{{range 3}}{{template "x" .}}{{end}}`))
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := start(text); err != nil && !strings.HasPrefix(err.Error(), "s.yaml:") {
			t.Errorf("an error without a place: %v", err)
		}
	})
}
