package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/rifttest"
)

func initIn(dir string) error {
	root := newRoot()
	root.SetArgs([]string{"init", dir})
	root.SetOut(&strings.Builder{})
	return root.Execute()
}

func TestInitWritesFilesThatWork(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Exclusive(t)
	dir := filepath.Join(t.TempDir(), "new")
	if err := initIn(dir); err != nil {
		t.Fatal(err)
	}
	rifttest.Doctor(t, filepath.Join(dir, "system.yaml"), rift.Options{})
	rifttest.Run(t, filepath.Join(dir, "scenario.yaml"), rift.Options{Parallel: 2})
}

func TestInitOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	mine := filepath.Join(dir, "system.yaml")
	if err := os.WriteFile(mine, []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := initIn(dir); err == nil || !strings.Contains(err.Error(), mine) {
		t.Errorf("got %v", err)
	}
	text, _ := os.ReadFile(mine)
	if entries, _ := os.ReadDir(dir); string(text) != "mine" || len(entries) != 1 {
		t.Errorf("the file holds %q, and the directory %v", text, entries)
	}
}

func TestInitStartsFromAComposeFile(t *testing.T) {
	dir := t.TempDir()
	file := "services: {a: {image: etcd}, b: {image: etcd}, charts: {image: grafana, depends_on: [a]}}"
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "docker-compose.yml"), []byte(file), 0o666), initIn(dir)); err != nil {
		t.Fatal(err)
	}
	variants, err := scenario.Loader{}.Load(filepath.Join(dir, "scenario.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if v := variants[0]; strings.Join(v.Cluster.Nodes, " ") != "a b" || v.Store.Client.Driver != "etcd" || v.Store.Port("") != 2379 {
		t.Errorf("the nodes are %v, and the client %+v", v.Cluster.Nodes, v.Store.Client)
	}
}
