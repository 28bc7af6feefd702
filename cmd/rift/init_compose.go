package main

import (
	"embed"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/rift-harness/rift/internal/compose"
)

//go:embed init/compose/*.yaml
var composeStarter embed.FS

// A knownImage is a store that has a bundled driver.
type knownImage struct {
	word, driver string
	port         uint32
}

// knownImages are those whose driver needs no more than an address.
var knownImages = []knownImage{{"etcd", "etcd", 2379}, {"zookeeper", "zookeeper", 2181}, {"nats", "nats", 4222}}

// A composeGuess is what the starter files say of a Compose file.
type composeGuess struct {
	Files, Services, Others []string
	Driver                  string
	Port                    uint32
}

// initFromCompose writes starter files for the Compose files in dir.
func initFromCompose(dir string, files []string) error {
	paths := make([]string, len(files))
	for i, name := range files {
		paths[i] = filepath.Join(dir, name)
	}
	project, err := compose.Load(paths)
	if err != nil {
		return err
	}
	guess := composeGuess{Files: files, Port: 8080}
	if guess.Services, guess.Others = project.LargestGroup(); len(guess.Services) > 0 {
		first := project.Services[guess.Services[0]]
		if len(first.Ports) > 0 {
			guess.Port = first.Ports[0].Target
		}
		if i := slices.IndexFunc(knownImages, func(k knownImage) bool { return strings.Contains(filepath.Base(first.Image), k.word) }); i >= 0 {
			guess.Driver, guess.Port = knownImages[i].driver, knownImages[i].port
		}
	}
	templates := template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(composeStarter, "init/compose/*.yaml"))
	for _, name := range []string{"system.yaml", "scenario.yaml"} {
		var text strings.Builder
		if err := templates.ExecuteTemplate(&text, name, guess); err != nil {
			return err
		} else if err := os.WriteFile(filepath.Join(dir, name), []byte(text.String()), 0o666); err != nil {
			return err
		}
	}
	return nil
}
