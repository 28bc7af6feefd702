// Command release builds Rift's release archives and their checksums, from the
// root of a git checkout. It imports nothing of Rift.
//
//	go run ./deploy/release [-out DIR] [OS/ARCH...]
//
// The version is the one that the go command stamps into the binary, so an
// archive's name cannot disagree with `rift version`. One commit and one Go
// release always give the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	program      = "./cmd/rift"
	agent        = "./cmd/rift-agent"
	checksumFile = "SHA256SUMS"
)

var platforms = []platform{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}}

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

// env builds for the platform, with no C library to find at run time.
func (p platform) env() []string {
	return append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch, "GOAMD64=v1", "GOARM64=v8.0")
}

func main() {
	out := flag.String("out", "dist", "the `directory` for the archives")
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err == nil {
		err = release(*out, chosen)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func choose(names []string) ([]platform, error) {
	for _, name := range names {
		if !slices.ContainsFunc(platforms, func(p platform) bool { return p.String() == name }) {
			return nil, fmt.Errorf("%s is not one of %v", name, platforms)
		}
	}
	return slices.DeleteFunc(slices.Clone(platforms), func(p platform) bool {
		return len(names) > 0 && !slices.Contains(names, p.String())
	}), nil
}

// release writes nothing until all is built: a new file in the checkout would
// mark the later binaries as dirty.
func release(out string, chosen []platform) error {
	var outputs []file
	var sums bytes.Buffer
	for _, p := range chosen {
		fmt.Fprintln(os.Stderr, "building", p)
		archive, err := p.archive()
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		outputs = append(outputs, archive)
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive.data), archive.name)
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	for _, f := range append(outputs, file{name: checksumFile, data: sums.Bytes()}) {
		path := filepath.Join(out, f.name)
		if err := os.WriteFile(path, f.data, 0o666); err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}

func (p platform) archive() (file, error) {
	binary, err := p.build(program)
	if err != nil {
		return file{}, err
	}
	version, committed, err := stampOf(binary)
	if err != nil {
		return file{}, err
	}
	files, err := p.documents()
	if err != nil {
		return file{}, err
	}
	// Docker on such a machine runs Linux containers of its own processor.
	if p.os != "linux" {
		built, err := platform{"linux", p.arch}.build(agent)
		if err != nil {
			return file{}, err
		}
		files = append(files, file{"rift-agent-linux-" + p.arch, built, 0o755})
	}
	name, extension, pack := "rift", ".tar.gz", packTar
	if p.os == "windows" {
		name, extension, pack = "rift.exe", ".zip", packZip
	}
	top := strings.Join([]string{"rift", version, p.os, p.arch}, "_")
	data, err := pack(top, append(files, file{name, binary, 0o755}), committed)
	return file{name: top + extension, data: data}, err
}

func (p platform) build(program string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "rift-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "rift")
	if _, err := p.lines("go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", path, program); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// stampOf returns a binary's version, and the time of its commit.
func stampOf(binary []byte) (version string, committed time.Time, err error) {
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return "", committed, err
	}
	for _, s := range info.Settings {
		if s.Key == "vcs.time" {
			committed, err = time.Parse(time.RFC3339, s.Value)
			return info.Main.Version, committed, err
		}
	}
	return "", committed, errors.New("the go command recorded no commit: build from a git clone, and not from a linked worktree")
}

// lines runs a command for the platform, and returns what it prints.
func (p platform) lines(name string, args ...string) ([]string, error) {
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Stderr = p.env(), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s, which must run in the repository's root: %w", name, args[0], err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' }), nil
}
