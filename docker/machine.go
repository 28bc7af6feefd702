package docker

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"
)

// This file lets a program of this machine that is more than one compiled file
// run in a container: a script, a JVM, or a server with plugins.

// systemDirs are where packages are installed.
var systemDirs = []string{"/usr", "/opt", "/bin", "/sbin", "/lib", "/lib64"}

// machineEtc is where a node has this machine's /etc. It cannot be at /etc, which
// has files of the node's own. At the same depth, its relative links still hold.
const machineEtc = "/.etc"

// interpreter returns the program that runs a script, or "" for another file.
func interpreter(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return "" // Whoever reads it next reports the error.
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine()
	if rest, isScript := strings.CutPrefix(string(line), "#!"); isScript && len(strings.Fields(rest)) > 0 {
		return strings.Fields(rest)[0]
	}
	return ""
}

func inSystemDir(path string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return within(path, dir) })
}

// machineMounts returns what those programs need of this machine, given the paths
// that their arguments name. A compiled file that stands alone needs nothing.
func machineMounts(programs, named []string) (mounts []mount.Mount) {
	var paths []string
	installed, interpreted := false, false
	for _, program := range programs {
		if runs := interpreter(program); runs != "" {
			paths, program, interpreted = append(paths, filepath.Dir(program), program), runs, true
		}
		program, _ = filepath.EvalSymlinks(program) // A missing one fails as it starts.
		prefix := filepath.Dir(filepath.Dir(program))
		_, noLibraries := os.Stat(filepath.Join(prefix, "lib"))
		if inPrefix := filepath.Base(filepath.Dir(program)) == "bin" && noLibraries == nil; inPrefix || inSystemDir(program) {
			paths, installed = append(paths, prefix), true
		} else if interpreted {
			paths = append(paths, program)
		}
		interpreted = interpreted || filepath.Base(program) == "java"
	}
	if !installed && !interpreted {
		return nil
	}
	// A directory that a compiled server is given is one that it writes to.
	for _, path := range named {
		if info, err := os.Stat(path); err == nil && (info.Mode().IsRegular() || (info.IsDir() && interpreted)) {
			paths = append(paths, path)
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return filepath.Dir(path) == "/" || inSystemDir(path) ||
			slices.ContainsFunc([]string{"/proc", "/sys", "/dev", "/run", "/var/run", "/etc", dataDir}, func(own string) bool { return within(path, own) })
	})
	for _, path := range slices.Concat(systemDirs, paths) {
		if _, err := os.Stat(path); err == nil {
			mounts = append(mounts, bind(path, path))
		}
	}
	return append(mounts, bind("/etc", machineEtc))
}
