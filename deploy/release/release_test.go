package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
	modzip "golang.org/x/mod/zip"
	"golang.org/x/tools/go/packages"

	"github.com/rift-harness/rift/internal/testenv"
)

const root = "../.."

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Compiling Rift for one more platform takes minutes of CPU. Checking its
// types takes seconds, and finds a name that the platform lacks.
func TestRiftTypeChecksOnEveryPlatform(t *testing.T) {
	for _, p := range platforms {
		if p.os == runtime.GOOS || p == (platform{"darwin", "amd64"}) {
			continue // go vet has this system, and one Mac will do
		}
		loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes, Dir: root, Env: p.env()}, program)
		check(t, err)
		if len(loaded) != 1 || loaded[0].Types.Scope().Lookup("main") == nil {
			t.Fatalf("%s: loaded %v", p, loaded)
		}
		for pkg := range packages.Postorder(loaded) {
			for _, err := range pkg.Errors {
				t.Errorf("%s: %v", p, err)
			}
		}
	}
}

func TestGoInstallWouldTakeTheModule(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(root, "go.mod"))
	check(t, err)
	mod, err := modfile.Parse("go.mod", text, nil)
	check(t, err)
	if len(mod.Replace)+len(mod.Exclude) > 0 {
		t.Error("go install refuses a module with replace or exclude lines")
	}
	// The error also counts the size of files that git ignores.
	files, err := modzip.CheckDir(root)
	if len(files.Valid) == 0 || len(files.Invalid) > 0 {
		t.Errorf("the module cannot be zipped: %v", err)
	}
}

// The release is of a stand-in with Rift's layout, which builds in a moment.
func TestARelease(t *testing.T) {
	git, tar, sha256sum := testenv.Program(t, "git"), testenv.Program(t, "tar"), testenv.Program(t, "sha256sum")
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	run := func(dir, name string, args ...string) string {
		t.Helper()
		cmd := exec.Command(name, args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %v: %v: %s", name, args, err, out)
		}
		return string(out)
	}
	for name, text := range map[string]string{
		"go.mod": "module example.com/rift\n\ngo 1.26\n", "cmd/rift/main.go": "package main\n\nfunc main() { print(`it runs`) }\n",
		"cmd/rift-agent/main.go": "package main\n\nfunc main() {}\n",
		"LICENSE":                "ours", "README.md": "read me", "docs/page.md": "a page", "web/charts.LICENSE": "theirs",
		"examples/http/system.yaml": "an example", "schemas/system.schema.json": "a schema",
	} {
		check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		check(t, os.WriteFile(name, []byte(text), 0o600))
	}
	here := platform{runtime.GOOS, runtime.GOARCH}
	run(".", git, "init", "-q")
	run(".", git, "add", ".")
	if err := release("dist", []platform{here}); err == nil || !strings.Contains(err.Error(), "no commit") {
		t.Fatalf("a release without a commit: %v", err)
	}
	run(".", git, "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "first")
	run(".", git, "tag", "v1.2.3")

	again := t.TempDir()
	for _, out := range []string{again, "dist"} {
		check(t, release(out, []platform{here, {"windows", "amd64"}}))
	}
	if said := run("dist", sha256sum, "--check", filepath.Join(again, checksumFile)); strings.Count(said, ": OK") != 2 {
		t.Errorf("the checksums of the first build, on the second: %s", said)
	}
	top := "rift_v1.2.3_" + here.os + "_" + here.arch
	run("dist", tar, "xzf", top+".tar.gz")
	if said := run("dist", "./"+top+"/rift"); said != "it runs" {
		t.Errorf("the binary said %q", said)
	}
	zipped, err := zip.OpenReader("dist/rift_v1.2.3_windows_amd64.zip")
	check(t, err)
	defer zipped.Close()
	for name, want := range map[string]string{
		"rift.exe": "MZ", "rift-agent-linux-amd64": "\x7fELF", "LICENSE": "ours", "README.md": "read me", "docs/page.md": "a page", "licenses/charts/LICENSE": "theirs",
		"examples/http/system.yaml": "an example", "schemas/system.schema.json": "a schema",
	} {
		if got, err := fs.ReadFile(zipped, "rift_v1.2.3_windows_amd64/"+name); err != nil || !strings.HasPrefix(string(got), want) {
			t.Errorf("%s in the zip file: %.20q, %v", name, got, err)
		}
	}
}

func TestChoosingPlatforms(t *testing.T) {
	if all, err := choose(nil); err != nil || len(all) != len(platforms) {
		t.Errorf("by default: %v, %v", all, err)
	}
	if one, err := choose([]string{"linux/arm64", "linux/arm64"}); err != nil || len(one) != 1 || one[0].arch != "arm64" {
		t.Errorf("one, named twice: %v, %v", one, err)
	}
	if _, err := choose([]string{"linux"}); err == nil || !strings.Contains(err.Error(), "linux/amd64") {
		t.Errorf("an unknown one: %v", err)
	}
}
