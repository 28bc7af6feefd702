package symbols_test

import (
	"bytes"
	"cmp"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rift-harness/rift/internal/symbols"
	"github.com/rift-harness/rift/internal/testenv"
)

func read(t *testing.T, path string) []symbols.Function {
	t.Helper()
	functions, err := symbols.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return functions
}

func run(t testing.TB, command ...string) {
	t.Helper()
	if said, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %v: %s", command, err, said)
	}
}

// The linker's own symbols say where the functions of the stripped copy are.
func TestStrippedGo(t *testing.T) {
	for _, linking := range []string{"internal", "external"} {
		t.Run(linking, func(t *testing.T) {
			if linking == "external" {
				testenv.Program(t, "gcc")
			}
			whole, stripped := filepath.Join(t.TempDir(), "whole"), filepath.Join(t.TempDir(), "stripped")
			run(t, "go", "build", "-ldflags=-w -linkmode="+linking, "-o", whole, "./testdata/hello")
			run(t, testenv.Program(t, "strip"), "-o", stripped, whole)
			image, err := elf.Open(whole)
			if err != nil {
				t.Fatal(err)
			}
			defer image.Close()
			all, _ := image.Symbols()
			text, functions := image.Section(".text"), read(t, stripped)
			for name, own := range map[string]bool{"main.main": true, "runtime.mallocgc": false} {
				symbol := all[slices.IndexFunc(all, func(s elf.Symbol) bool { return s.Name == name })]
				got := symbols.Matching(functions, regexp.MustCompile("^"+name+"$"))
				if len(got) != 1 || got[0].Offset != symbol.Value-text.Addr+text.Offset || got[0].Own != own || (got[0].Source == "main.go") != own {
					t.Errorf("%s is at %#x, and was read as %+v", name, symbol.Value, got)
				}
			}
		})
	}
}

func compile(t testing.TB, flags ...string) string {
	binary := filepath.Join(t.TempDir(), "names")
	run(t, append([]string{testenv.Program(t, "gcc"), "-o", binary, "testdata/names.c"}, flags...)...)
	return binary
}

func TestNamesAreThoseOfTheSource(t *testing.T) {
	want := []string{"<kv::Log as kv::Store>::sync", "kv::log::append", "kv::wal::rotate", "kv_flush", "kv_log::Writer::AddRecord"}
	for _, flags := range [][]string{{"-pie"}, {"-static"}, {"-s", "-rdynamic"}, {"-s", "-shared"}} {
		got := symbols.Matching(read(t, compile(t, flags...)), regexp.MustCompile("kv[_:]"))
		if !slices.Equal(symbols.Names(got), want) || got[0].Own == slices.Contains(flags, "-shared") {
			t.Errorf("with %v, the functions are %+v", flags, got)
		}
	}
}

func TestLibrariesAreFound(t *testing.T) {
	files := symbols.WithLibraries(compile(t))
	i := slices.IndexFunc(files, func(path string) bool { return symbols.IsCalled(path, "libc") })
	if i < 0 || !slices.Contains(symbols.Names(read(t, files[i])), "fdatasync") {
		t.Errorf("the files are %v", files)
	}
}

func TestNearMisses(t *testing.T) {
	var functions []symbols.Function
	for _, name := range []string{"a/wal.(*WAL).SaveSnapshot", "a/wal.(*WAL).Save", "main.main"} {
		functions = append(functions, symbols.Function{Name: name})
	}
	for pattern, want := range map[string]string{
		`WAL\)\.Save$`:   "",
		`wal.WAL.save$`:  ": the nearest are a/wal.(*WAL).Save, a/wal.(*WAL).SaveSnapshot",
		`SaveSnaphsot`:   ": the nearest are a/wal.(*WAL).SaveSnapshot",
		`compactHistory`: "inlined, or its symbol stripped",
	} {
		if err := symbols.Require(functions, regexp.MustCompile(pattern), "it"); (err == nil) != (want == "") || (err != nil && !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("%s gives %v", pattern, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	data, err := os.ReadFile(compile(f, "-s", "-shared"))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
	f.Add(bytes.Replace(data, []byte(".eh_frame_hdr"), []byte(".go.buildinfo"), 1))
	f.Add(bytes.Replace(data, []byte(".eh_frame_hdr"), []byte(".gopclntab\x00\x00\x00"), 1))
	f.Add([]byte("#!/bin/sh\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		functions, err := symbols.Read(bytes.NewReader(data))
		if (err != nil && functions != nil) || !slices.IsSortedFunc(functions, func(a, b symbols.Function) int { return cmp.Compare(a.Offset, b.Offset) }) {
			t.Errorf("it read %v, with the error %v", functions, err)
		}
	})
}
